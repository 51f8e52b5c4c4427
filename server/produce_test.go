package server

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/brocklog/brock/server/api"
)

func TestProduce(t *testing.T) {
	holdRules(t, map[string]rule{
		"round trip": whatGoesInComesOut, "timestamps": recordTimestamps, "bodies": bodyForms, "bad input": badInputStoresNothing,
		"limits": produceLimits, "placement": recordPlacement, "produce again": produceAFetchedRecord,
		"expected offset": expectedOffset, "concurrent": concurrentProducers,
	})
}

func whatGoesInComesOut(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	encoded := base64.StdEncoding.EncodeToString(everyByte)
	for offset, c := range []struct{ in, out string }{
		{in: `"value":[9007199254740993,19.90,1E+2,-0,1e400]`},
		{in: `"value":{"z":1,"a":{"z":null,"a":[]}}`},
		{in: `"key":"<&>","value":"<&>"`},
		{in: `"key":"ключ🔑","value":"日本語 مرحبا 👩‍👩‍👧","headers":{"Ü":"é"}`},
		{in: `"value":"\u00e9\/\n\ud83d\ude00\u0000"`},
		{in: `"key_base64":"` + encoded + `","value_base64":"` + encoded + `"`},
		{in: `"key_base64":"YQ==","value_base64":"e30="`},
		{in: `"key":"","value":""`},
		{in: `"key_base64":"","value_base64":""`},
		{in: `"key":"k","tombstone":true`},
		{in: `"key":"a\"b\\c\n","value":false,"headers":{"z":"1","A":"","a":"3"}`},
		{in: `"value":` + strings.Repeat("[", 512) + strings.Repeat("]", 512)},
		{`"key":null,"value":0,"headers":{},"tombstone":false,"value_base64":null,"partition":null`, `"value":0`},
		{`"key":19.90,"value":1`, `"key":"19.90","value":1`},
		{"\"value\" : { \"a b\" :\r\n\t[ 1 , \" \" ] } ", `"value":{"a b":[1," "]}`},
	} {
		if c.out == "" {
			c.out = c.in
		}
		s.post(topic+"/records", `{"timestamp":"2026-03-04T10:00:00Z",`+c.in+`}`).
			equals(fmt.Sprintf(`{"records":[{"partition":0,"offset":%d}],"duplicate":false}`, offset))
		want := fmt.Sprintf(`{"topic":"round-trip","partition":0,"offset":%d,"timestamp":"2026-03-04T10:00:00.000Z",%s}`, offset, c.out)
		if !strings.Contains(c.in, "1e400") { // The checker of the spec reads numbers as float64.
			s.get(fmt.Sprintf("%s/%d", inPartition(topic, 0), offset)).equals(want)
		}
		s.get(inPartition(topic, 0)+"?last=1", "Accept", "application/x-ndjson").equals(want)
	}
	raw := s.get(inPartition(topic, 0) + "/5/value")
	raw.equals(string(everyByte))
	expect(t, "type of bytes", raw.header.Get("Content-Type"), "application/octet-stream")
	raw = s.get(inPartition(topic, 0) + "/1/value")
	raw.equals(`{"z":1,"a":{"z":null,"a":[]}}`)
	expect(t, "type of JSON", raw.header.Get("Content-Type"), "application/json")
	s.get(inPartition(topic, 0)+"/9/value").fails(http.StatusNotFound, "record_not_found", "tombstone")
	s.get(inPartition(topic, 0)+"?offset=2&limit=1&encoding=base64").is(http.StatusOK, `"key_base64":"PCY+","value_base64":"IjwmPiI="}`)
}

func recordTimestamps(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	stored := func(timestamp string) string {
		s.produce(topic+"/records", `{"value":1,"timestamp":`+timestamp+`}`)
		return s.partitionPage(inPartition(topic, 0) + "?last=1").Records[0].Timestamp
	}
	for given, want := range map[string]string{
		`1772618400123`:                   "2026-03-04T10:00:00.123Z",
		`"2026-03-04T12:00:00.5+02:00"`:   "2026-03-04T10:00:00.500Z",
		`"2026-03-04 12:00:00 02:00"`:     "2026-03-04T10:00:00.000Z",
		`"2026-03-04"`:                    "2026-03-04T00:00:00.000Z",
		`"1969-07-20T20:17:40.123456Z"`:   "1969-07-20T20:17:40.123Z",
		`"2200-01-01T00:00:00.000-00:30"`: "2200-01-01T00:30:00.000Z",
	} {
		expect(t, given, stored(given), want)
	}
	before := time.Now().Truncate(time.Millisecond)
	if now, err := time.Parse(time.RFC3339, stored("null")); err != nil || now.Before(before) || now.After(time.Now()) {
		t.Fatalf("the default timestamp is %v (%v), for a request at %v", now, err, before)
	}
}

func compressed(t *testing.T, encoding, text string) string {
	t.Helper()
	if encoding == "zstd" {
		return string(zstd.EncodeTo(nil, []byte(text)))
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return out.String()
}

func bodyForms(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path, body := topic+"/records", `{"value":"a=1&b=%20+"}`
	s.produce(path, body)
	s.produce(path, "\xef\xbb\xbf"+body)
	s.produce(path, body, "Content-Type", "application/x-www-form-urlencoded")
	s.produce(path, body, "Content-Type", "Application/JSON; charset=utf-8")
	s.produce(path, body+"\r\n\n"+body, "Content-Type", "application/x-ndjson")
	for _, encoding := range []string{"gzip", "zstd"} {
		packed := compressed(t, encoding, batchOf(5000, body))
		s.produce(path, packed, "Content-Encoding", encoding)
		s.post(path, packed[:len(packed)-5], "Content-Encoding", encoding).invalid(encoding)
		s.post(path, body, "Content-Encoding", encoding).invalid(encoding)
	}
	s.post(path, compressed(t, "gzip", body)).invalid("Content-Encoding: gzip")
	s.post(path, body, "Content-Encoding", "br").fails(http.StatusUnsupportedMediaType, "unsupported_media_type", "gzip")
	s.post(path, body, "Content-Type", "text/csv").fails(http.StatusUnsupportedMediaType, "unsupported_media_type", "ingest")
	lines := s.get(path+"?limit=100000", "Accept", "application/x-ndjson").is(http.StatusOK).body
	expect(t, "records", fmt.Sprint(strings.Count(lines, "\n"), strings.Count(lines, body[1:])), "10006 10006")
}

func badInputStoresNothing(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	path := topic + "/records"
	for bad, detail := range map[string]string{
		`{"vlaue":1}`:                             "records[1].vlaue",
		`{"value":1,"value":2}`:                   "records[1].value is repeated",
		`{"key":"k"}`:                             `value_base64 and "tombstone":true`,
		`{"key":"k","value":null}`:                `value_base64 and "tombstone":true`,
		`{"value":1,"tombstone":true}`:            "only one",
		`{"value":1,"key":"a","key_base64":""}`:   "only one",
		`{"value_base64":"not base64"}`:           "records[1].value_base64",
		`{"value":1,"key":{"id":1}}`:              "records[1].key",
		`{"value":1,"key":"\ud800"}`:              "surrogate",
		`{"value":1,"headers":{"a":1}}`:           "records[1].headers.a",
		`{"value":1,"headers":{"a":"1","a":"2"}}`: "repeated",
		`{"value":1,"timestamp":1772618400}`:      "seconds",
		`{"value":1,"timestamp":"yesterday"}`:     "records[1].timestamp",
		`{"value":1,"partition":-1}`:              "records[1].partition",
		`{"value":01}`:                            "not valid JSON",
		`{"value":NaN}`:                           "not valid JSON",
		"{\"value\":\"\xff\"}":                    "UTF-8",
		`7`:                                       "ingest",
	} {
		s.post(path, `{"records":[{"value":1},`+bad+`,{"value":3}]}`).invalid(detail)
		s.post(path, "{\"value\":1}\n\n"+bad+"\n", "Content-Type", "application/x-ndjson").invalid("line 3")
	}
	for body, detail := range map[string]string{
		``: "no records", `{"records":[]}`: "no records", `{"total":19.90}`: "ingest", `[{"value":1}]`: "ingest", `"text"`: "ingest",
		`{"records":[{"value":1},{"val`: "cut short", `{"value":1}{"value":2}`: "ndjson", `{"records":[{"value":1}],"acks":1}`: "acks",
	} {
		s.post(path, body).invalid(detail)
	}
	s.post(path, `{"records":[{"value":1},{"value":1,"partition":2}]}`).fails(http.StatusNotFound, "partition_not_found", "records[1]")
	s.post(inPartition(topic, 2), `{"value":1}`).fails(http.StatusNotFound, "partition_not_found")
	s.post(inPartition(topic, 0), `{"value":1,"partition":1}`).invalid("partition")
	s.post(path+"?key=k", `{"value":1}`).invalid("key")
	s.holdsRecords(topic, 0)
}

func produceLimits(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	path := topic + "/records"
	sized := func(n int) string {
		return `{"key":"k","value":"` + strings.Repeat("x", n-5) + `","headers":{"a":"b"}}`
	}
	keyed := func(n int) string { return `{"value":1,"key":"` + strings.Repeat("k", n) + `"}` }
	headed := func(n int) string {
		return `{"value":1,"headers":{` + strings.TrimSuffix(strings.TrimPrefix(batchOf(n, `"h#":""`), `{"records":[`), "]}") + `}}`
	}
	tooLarge := func(r reply, texts ...string) { r.fails(http.StatusRequestEntityTooLarge, "too_large", texts...) }
	tooLarge(s.post(path, `{"records":[{"value":1},`+sized(1<<20+1)+`,{"value":3}]}`), "records[1]", "1048576")
	tooLarge(s.post(path, "{\"value\":1}\n\n"+sized(1<<20+1), "Content-Type", "application/x-ndjson"), "line 3")
	tooLarge(s.post(path, keyed(32<<10+1)), "32 KiB")
	s.post(path, headed(129)).invalid("128")
	s.post(path, `{"value":`+strings.Repeat("[", 513)+strings.Repeat("]", 513)+`}`).invalid("512")
	if len(s.nodes) == 1 {
		tooLarge(s.post(path, `{"records":[`+strings.Repeat(`{"value":1},`, 500_000)+`{"value":1}]}`), "500000")
		padded := `{"value":1}` + strings.Repeat(" ", 16<<20-10)
		tooLarge(s.post(path, padded), "16 MiB")
		for _, encoding := range []string{"gzip", "zstd"} {
			tooLarge(s.post(path, compressed(t, encoding, padded), "Content-Encoding", encoding), "16 MiB")
			s.produce(path, compressed(t, encoding, padded[:16<<20]), "Content-Encoding", encoding)
		}
	} else {
		s.produce(path, batchOf(2, `{"value":1}`))
	}
	for _, atTheLimit := range []string{sized(1 << 20), keyed(32 << 10), headed(128)} {
		s.produce(path, atTheLimit)
	}
	s.holdsRecords(topic, 5)
}

func recordPlacement(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":12}`).is(http.StatusCreated)
	// The partitions follow from the murmur2 values that Apache Kafka's tests publish.
	s.post(topic+"/records", `{"records":[{"key":"foobar","value":1},{"key":21,"value":1},{"key":"\u0061bc","value":1},{"key":"","value":1},`+
		`{"key_base64":"Zm9vYmFy","value":1},{"key":"a-little-bit-long-string","value":1},{"key":"foobar","partition":1,"value":1}]}`).
		equals(`{"records":[{"partition":6,"offset":0},{"partition":0,"offset":0},{"partition":3,"offset":0},{"partition":9,"offset":0},` +
			`{"partition":6,"offset":1},{"partition":8,"offset":0},{"partition":1,"offset":0}],"duplicate":false}`)

	s.put(topic+"2", `{"partitions":3,"partitioner":"crc32"}`).is(http.StatusCreated)
	for i, placed := range s.produce(topic+"2/records", batchOf(30, `{"key":"k#","value":1}`)).Records {
		expect(t, "crc32 partition", placed.Partition, int(crc32.ChecksumIEEE(fmt.Append(nil, "k", i))%3))
	}
	keyless := map[int]int{}
	for range 18 {
		keyless[s.produce(topic+"2/records", `{"value":1}`).Records[0].Partition]++
	}
	expect(t, "keyless records by partition", fmt.Sprint(keyless), "map[0:6 1:6 2:6]")
}

func produceAFetchedRecord(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	s.put(topic+"2", "").is(http.StatusCreated)
	s.produce(inPartition(topic, 1), `{"records":[{"key":"a","value":1.50,"headers":{"b":"1","a":"2"}},{"value_base64":"AP8="},{"key":"a","tombstone":true}]}`)
	lines := s.get(topic+"/records", "Accept", "application/x-ndjson").is(http.StatusOK).body
	s.produce(topic+"2/records", lines, "Content-Type", "application/x-ndjson")
	s.get(topic+"2/records", "Accept", "application/x-ndjson").
		equals(strings.TrimSpace(strings.ReplaceAll(lines, `"produce-again","partition":1`, `"produce-again2","partition":0`)))
}

func expectedOffset(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0) + "?expected_offset="
	s.produce(path+"0", batchOf(2, `{"value":#}`))
	for _, wrong := range []string{"0", "3"} {
		expect(t, "log_end_offset", *s.post(path+wrong, `{"value":1}`).fails(http.StatusConflict, "offset_conflict").LogEndOffset, 2)
	}
	s.post(path+"-1", `{"value":1}`).invalid("expected_offset")
	s.post(path, `{"value":1}`).invalid("expected_offset")
	s.post(topic+"/records?expected_offset=2", `{"value":1}`).invalid("expected_offset")
	var answers []func() reply
	for range 16 {
		answers = append(answers, s.inBackground(http.MethodPost, path+"2", `{"value":1}`))
	}
	statuses := map[int]int{}
	for _, answer := range answers {
		statuses[answer().status]++
	}
	expect(t, "statuses of a race", fmt.Sprint(statuses), "map[200:1 409:15]")
	s.holdsRecords(topic, 3)
}

func concurrentProducers(t *testing.T, s *site, topic string) {
	const producers, requests = 64, 8
	s.put(topic, `{"partitions":4}`).is(http.StatusCreated)
	var acknowledged [producers][]api.RecordPlace
	var running sync.WaitGroup
	for p := range producers {
		running.Go(func() {
			for i := range requests {
				placed := s.produce(topic+"/records", batchOf(2, fmt.Sprintf(`{"key":"%d","value":"%d.#"}`, p, i))).Records
				expect(t, "the second offset of a share", placed[1].Offset, placed[0].Offset+1)
				acknowledged[p] = append(acknowledged[p], placed...)
			}
		})
	}
	running.Wait()
	records, _ := s.readAll(topic, "limit=300")
	expect(t, "records", len(records), producers*requests*2)
	var ends [4]int64
	var seen [producers]int
	for _, r := range records {
		var p int
		_, _ = fmt.Sscan(*r.Key, &p)
		expect(t, "the next offset", r.Offset, ends[r.Partition])
		expect(t, "the next value of key "+*r.Key, string(r.Value), fmt.Sprintf(`"%d.%d"`, seen[p]/2, seen[p]%2))
		expect(t, "the acknowledged place", acknowledged[p][seen[p]], api.RecordPlace{Partition: r.Partition, Offset: r.Offset})
		ends[r.Partition]++
		seen[p]++
	}
}
