package pgvalue

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func TestConversions(t *testing.T) {
	text, number, json, bytea := Scalar(pgtype.TextOID), Scalar(pgtype.NumericOID), Scalar(pgtype.JSONBOID), Scalar(pgtype.ByteaOID)
	timestamp := Scalar(pgtype.TimestamptzOID)
	for _, c := range []struct {
		Type
		text, json string
		// back is the text that the JSON gives, where that is another spelling.
		back string
	}{
		{number, "-0.10", "-0.10", ""},
		{number, "-Infinity", `"-Infinity"`, ""},
		{text, "", `""`, ""},
		{bytea, `\x00ff`, `"AP8="`, ""},
		{timestamp, "2026-03-04 10:00:00.5+00", `"2026-03-04T10:00:00.500000Z"`, "2026-03-04T10:00:00.500000Z"},
		{timestamp, "0001-01-01 00:00:00+00 BC", `"0001-01-01 00:00:00+00 BC"`, ""},
		{ArrayOf(number, ','), "{{1,NULL},{NaN,4}}", `[[1,null],["NaN",4]]`, `{{"1",NULL},{"NaN","4"}}`},
		{ArrayOf(text, ','), `{"","NULL","\\\"}"}`, `["","NULL","\\\"}"]`, ""},
		{ArrayOf(json, ','), `{"[1]",NULL}`, "[[1],null]", ""},
		{ArrayOf(json, ','), "{{1}}", `"{{1}}"`, ""},
		{ArrayOf(number, ','), "[0:0]={1}", `"[0:0]={1}"`, ""},
	} {
		if got := string(c.AppendJSON(nil, []byte(c.text))); got != c.json {
			t.Errorf("%s gives %s, want %s", c.text, got, c.json)
		}
		if c.back == "" {
			c.back = c.text
		}
		if got, err := c.Text([]byte(c.json)); err != nil || got == nil || string(got) != c.back {
			t.Errorf("%s gives %q and %v, want %s", c.json, got, err, c.back)
		}
	}
	for _, value := range []string{`"not base64"`, "12"} {
		if _, err := bytea.Text([]byte(value)); err == nil {
			t.Errorf("bytea took %s", value)
		}
	}
}

func TestDepthPassesOverStrings(t *testing.T) {
	if got := Depth([]byte(`[{"a\"[[[":"\\"},[[1]]]`)); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
