package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/server/api"
)

func TestSkewReport(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		fill := func(path string, records int, fields func(i int) string) {
			var body strings.Builder
			for i := range records {
				fmt.Fprintf(&body, `{%s,"value":1}`+"\n", fields(i))
			}
			s.post(path+"/records", body.String(), "Content-Type", "application/x-ndjson").is(200)
		}
		topic := func(name string, partitions, records int, fields func(i int) string) string {
			path := s.createTopic(name, fmt.Sprintf(`{"partitions":%d}`, partitions))
			fill(path, records, fields)
			return path
		}
		among := func(field string, values ...string) func(int) string {
			return func(i int) string { return fmt.Sprintf(`%q:%q`, field, values[i%len(values)]) }
		}
		withDepths := func(name string, depths ...int) string {
			var partitions []int
			for p, depth := range depths {
				for range depth {
					partitions = append(partitions, p)
				}
			}
			return topic(name, len(depths), len(partitions), func(i int) string { return fmt.Sprint(`"partition":`, partitions[i]) })
		}
		users := func(i int) string { return fmt.Sprintf(`"key":"user-%d"`, i) }
		countries := among("key", strings.Fields("US US US US US US US US US US US US US US US US DE FR GB JP")...)

		grown := topic("grown", 2, 1000, users)
		s.do("PATCH", grown, `{"partitions":8}`).is(200)
		fill(grown, 200, users)
		expected := map[string][]string{
			withDepths("pinned", 440, 420, 480, 460, 1600, 410):           {`"explicit_partition"`, `"ratio":2.52`, `"skewed":true`, `"hot_partition":4`, `"keyless_share":1`},
			withDepths("mild", 900, 700, 600, 600):                        {`"none"`, `"skewed":false`},
			topic("country", 6, 2000, countries):                          {`"hot_key"`, `"hot_keys":[{"key":"US"`, `"share":0.8`, `"distinct_keys":5`},
			topic("pair", 2, 2000, countries):                             {`"hot_key"`, `"skewed":false`, `"hot_partition"`},
			topic("status", 12, 900, among("key", "new", "paid", "sent")): {`"few_keys"`, `"distinct_keys":3`},
			topic("binary", 4, 200, among("key_base64", "/wA=")):          {`"hot_key"`, `"key_base64":"/wA="`},
			topic("bulk", 6, 60_000, users):                               {`"none"`, "nothing to do"},
			s.createTopic("empty", `{"partitions":3}`):                    {`"none"`, `"hot_keys":[]`},
			grown: {`"added_partitions"`},
		}
		check := func() {
			for path, texts := range expected {
				if report := parsed[api.SkewReport](s.get(path+"/skew").is(200, texts...)); report.Advice == "" {
					t.Errorf("%s has no advice", path)
				}
			}
		}
		check()
		s.restart()
		check()
		s.get(grown+"/skew?sample=0").fails(400, "invalid_request", "sample")
		s.get("/v1/topics/absent/skew").fails(404, "topic_not_found")
	})
}
