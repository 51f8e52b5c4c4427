package ingest

import (
	"strconv"
	"strings"
	"testing"
)

func timeCase(spelled string, o Options) (string, Options) {
	o.Format, o.TimestampField = NDJSON, "t"
	return `{"t":` + strconv.Quote(spelled) + `}`, o
}

func TestSpellingsOfATime(t *testing.T) {
	var cases []goodCase
	add := func(want string, o Options, spellings ...string) {
		for _, spelled := range spellings {
			input, o := timeCase(spelled, o)
			cases = append(cases, goodCase{spelled, input, o, list("@" + want + " " + input), ""})
		}
	}
	const afternoon = "2026-03-04T14:05:00.000Z"
	add(afternoon, Options{}, strings.Split(`2026-03-04T14:05:00Z
2026-03-04t14:05:00z
2026-03-04T14:05:00
2026-03-04 14:05:00
 2026-03-04  14:05 
2026-03-04T15:05:00+01:00
2026-03-04T15:05:00+0100
2026-03-04 15:05:00+01
2026-03-04 08:35:00 -05:30
2026-03-04 14:05:00 UTC
2026-03-04 15:05:00 +0100 CET
2026-03-04T15:05:00+01:00[Europe/Berlin]
2026/3/4 2:05 PM
2026.03.04 14:05
20260304T140500Z
04.03.2026 14:05
4. 3. 2026, 14:05
4 March 2026 at 2:05 p.m.
March 4th, 2026 2:05:00pm
04-MAR-2026 14:05:00
04/Mar/2026:15:05:00 +0100
Wed, 04 Mar 2026 14:05:00 GMT
Wed Mar  4 14:05:00 2026
Wed Mar  4 14:05:00 UTC 2026
Wed Mar 04 2026 15:05:00 GMT+0100 (Central European Standard Time)`, "\n")...)
	add(afternoon, Options{DateOrder: "mdy"}, "03/04/2026 14:05")
	add(afternoon, Options{DateOrder: "dmy"}, "4/3/2026 14:05")
	add(afternoon, Options{Timezone: "Europe/Berlin"}, "2026-03-04 15:05:00", "4 Mar 2026 15:05 CET", "2026-03-04 14:05Z")
	add(afternoon, Options{Timezone: " 02:00"}, "2026-03-04 16:05")
	add("2026-03-25T00:00:00.000Z", Options{}, "2026-03-25", "25/03/2026", "3/25/2026", "25-03-2026", "Mar 25, 2026 12:00 AM", "2026-03-24 24:00")
	add("2026-02-23T00:00:00.000Z", Options{DateOrder: "dmy"}, "23.02.26", "23/2/26", "23-Feb-26", "230226", "23022026", "20260223")
	add("2026-02-23T00:00:00.000Z", Options{DateOrder: "mdy"}, "2/23/26", "Feb 23, 26", "02232026")
	add("2026-02-23T00:00:00.000Z", Options{DateOrder: "ymd"}, "26-02-23", "26 Feb 23", "260223")
	add("1999-12-31T00:00:00.000Z", Options{DateOrder: "dmy"}, "31.12.99")
	add(afternoon, Options{}, "20260304140500")
	add("2026-10-25T01:30:00.000Z", Options{Timezone: "Europe/Berlin"}, "2026-10-25 02:30 CET")
	const exact = "2026-03-04T10:00:00.123Z"
	add(exact, Options{}, "2026-03-04T10:00:00.123456789Z", "2026-03-04 10:00:00,123", "2026/03/04 10:00:00.1239")
	add(exact, Options{TimestampUnit: "s"}, "1772618400.123", "1772618400,123", "1.772618400123e9")
	add(exact, Options{TimestampUnit: "ms"}, "1772618400123", exact)
	add(exact, Options{TimestampUnit: "us"}, "1772618400123456")
	add(exact, Options{TimestampUnit: "ns"}, "1772618400123456789")

	input, o := timeCase("2026-10-25 02:30:00", Options{Timezone: "Europe/Berlin"})
	checkGood(t, append(cases, goodCase{"twice", input, o, list("@2026-10-25T00:30:00.000Z " + input), "happened twice"}))
}

func TestTimesThatAreNotClear(t *testing.T) {
	var cases []badCase
	add := func(spelled string, o Options, want string) {
		input, o := timeCase(spelled, o)
		cases = append(cases, badCase{spelled, input, o, list("line 1", spelled, want)})
	}
	add("03/04/2026", Options{}, "date_order=dmy")
	add("03-04-2026 10:00", Options{}, "date_order=mdy")
	add("25/03/2026", Options{DateOrder: "mdy"}, "calendar")
	add("25/03/26", Options{}, "pass date_order=dmy for 2026-03-25, or date_order=ymd for 2025-03-26")
	add("45/45/45", Options{}, "calendar")
	add("42", Options{}, "not a time")
	add("2026-02-30", Options{}, "calendar")
	add("2026-03-04 25:00", Options{}, "time of day")
	add("2026-03-04 10:00 CST", Options{}, "timezone=")
	add("2026-03-04 10:00 +99", Options{}, "not a time")
	add("2026-03-29 02:30", Options{Timezone: "Europe/Berlin"}, "skipped")
	add("9999-12-31T23:00:00-05:00", Options{}, "9999")
	add("10:00:00", Options{}, "not a time")
	add("yesterday", Options{}, "not a time")
	add("1772618400", Options{}, "timestamp_unit=s")
	add("46095.4166", Options{}, "format the column as a date")
	add("1772618400", Options{TimestampUnit: "ms"}, "timestamp_unit=s")
	add("1772618400123", Options{TimestampUnit: "s"}, "timestamp_unit=ms")
	checkBad(t, cases)
}
