package server

import (
	"fmt"
	"testing"

	"github.com/brocklog/brock/server/api"
)

func TestDecodingNamesWhatIsWrong(t *testing.T) {
	const one = `{"topic":"t","partition":0,"offset":0}`
	for _, c := range []struct {
		into       any
		body, want string
	}{
		{new(api.CommitRequest), `{"offsets":[` + one + `],"cursor":null}`, "<nil>"},
		{new(api.CommitRequest), `{"offsets":[` + one + `,{"topic":"t","partition":0}]}`, "offsets[1].offset is required"},
		{new(api.CommitRequest), `{"offsets":[{"topic":"t","partition":0,"offset":null}]}`, "offsets[0].offset is required"},
		{new(api.CommitRequest), `{"offsets":[null]}`, "offsets[0].topic is required"},
		{new(api.CommitRequest), `{"offsets":[{"7":1}]}`, `"offsets[0].7" is an unknown field; the fields are topic, partition, offset, metadata`},
		{new(api.CommitRequest), `{"offsets":[{"offset":1.5}]}`, "offsets[0].offset must be an integer"},
		{new(api.CommitRequest), `{"offsets":[{"offset":99999999999999999999}]}`, "offsets[0].offset must be an integer"},
		{new(api.CommitRequest), `{"offsets":[{"offset":"1"}]}`, "offsets[0].offset must be an integer"},
		{new(api.CommitRequest), `{"offsets":[1]}`, "offsets[0] must be a JSON object"},
		{new(api.CommitRequest), `{"offsets":{}}`, "offsets must be an array"},
		{new(api.CommitRequest), `{"cursor":1}`, "cursor must be a string"},
		{new(api.CommitRequest), `{"Cursor":""}`, `"Cursor" is an unknown field; the fields are cursor, offsets`},
		{new(api.CommitRequest), `{"cursor":"","cursor":""}`, `the field "cursor" is repeated; give each field once`},
		{new(api.CommitRequest), `null`, "the body must be a JSON object"},
		{new(api.CommitRequest), `nul`, "the body is cut short: the JSON ends after 3 bytes, before it is complete"},
		{new(api.CommitRequest), `[]`, "the body must be a JSON object"},
		{new(api.CommitRequest), `{"cursor":`, "the body is cut short: the JSON ends after 10 bytes, before it is complete"},
		{new(api.CommitRequest), `{} {}`, "the body goes on after its JSON has ended, at byte 2; send one JSON object"},
		{new(api.PollRequest), ` `, "topics is required"},
		{new(api.PollRequest), `{"topics":[],"commit":1}`, "commit must be true or false"},
		{new(api.PollRequest), `{"topics":[],"wait":0}`, "<nil>"},
		{new(struct {
			Match map[string]float64 `json:"match"`
		}), `{"match":{"total":19.9}}`, "<nil>"},
	} {
		if got := fmt.Sprint(decodeJSON([]byte(c.body), "", c.into)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}
