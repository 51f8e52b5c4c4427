package main

import (
	"fmt"
	"net/http"
	"strings"
)

// recordLimit is the max_record_bytes of the topic that the requests go to.
const recordLimit = 100_000

// attempt is a request, and the records that it stores if it is accepted.
type attempt struct {
	method, path, body string
	headers            map[string]string
	records            int
}

// limit is one of the documented limits, on one route.
type limit struct {
	name    string
	most    int
	refusal int
	// large says that the request costs too much to send by every way in one run.
	large   bool
	request func(n int) attempt
}

func xs(n int) string { return strings.Repeat("x", n) }

func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func everyLimit() []limit {
	var all []limit
	copies := func(record, separator string, n int) string { return strings.Repeat(record+separator, n-1) + record }
	for _, route := range []struct {
		name string
		of   func(record string, n int) attempt
	}{
		{"produce", func(record string, n int) attempt {
			return attempt{path: orderRecords, body: `{"records":[` + copies(record, ",", n) + `]}`, records: n}
		}},
		{"NDJSON", func(record string, n int) attempt {
			return attempt{path: orders + "/partitions/0/records", body: copies(record, "\n", n), records: n,
				headers: map[string]string{"Content-Type": "application/x-ndjson"}}
		}},
		{"transaction", func(record string, n int) attempt {
			return attempt{path: "/v1/transactions", body: `{"produce":[{"topic":"orders","records":[` + copies(record, ",", n) + `]}]}`, records: n}
		}},
	} {
		for _, l := range limitsOnRecords(route.of) {
			l.name += " of " + route.name
			all = append(all, l)
		}
	}
	return append(append(all, limitsOnIngest()...), limitsOnParameters()...)
}

func padded(a attempt, bytes int) attempt {
	a.body += strings.Repeat(" ", bytes-len(a.body))
	return a
}

func limitsOnRecords(of func(record string, n int) attempt) []limit {
	return []limit{
		{"the body", 16 << 20, 413, true, func(n int) attempt { return padded(of(`{"value":1}`, 1), n) }},
		{"the records", 500_000, 413, true, func(n int) attempt { return of(`{"value":1}`, n) }},
		{"a record", recordLimit, 413, false, func(n int) attempt { return of(`{"value":"`+xs(n-2)+`"}`, 1) }},
		{"a key", 32 << 10, 413, false, func(n int) attempt { return of(`{"value":1,"key":"`+xs(n)+`"}`, 1) }},
		{"the headers", 128, 400, false, func(n int) attempt {
			return of(`{"value":1,"headers":{`+list(n, func(i int) string { return fmt.Sprintf(`"%d":""`, i) })+`}}`, 1)
		}},
		{"the depth", 512, 400, false, func(n int) attempt {
			return of(`{"value":`+strings.Repeat("[", n)+strings.Repeat("]", n)+`}`, 1)
		}},
	}
}

func limitsOnIngest() []limit {
	const ingest = orders + "/ingest?format="
	lines := func(query string, n int) attempt {
		return attempt{path: ingest + "lines" + query, body: strings.Repeat("x\n", n), records: n}
	}
	// Each record gets empty headers with names of one or two letters, whose lengths outweigh them.
	withHeaders := func(count, records int) attempt {
		headers := map[string]string{}
		names := list(count, func(i int) string {
			name := string(rune('a' + i%26))
			if i >= 26 {
				name += string(rune('0' + i/26))
			}
			headers[name] = ""
			return name
		})
		a := lines("&keep_headers="+names, records)
		a.headers = headers
		return a
	}
	const encodedBytes = 1 + 10 + 1 + len(`"x"`) + 2 + 128*2 + 26 + 102*2
	return []limit{
		{"the body of ingest", 16 << 20, 413, true, func(n int) attempt {
			return padded(attempt{path: ingest + "json", body: "1", records: 1}, n)
		}},
		{"the records of ingest", 500_000, 413, true, func(n int) attempt { return lines("", n) }},
		{"the bytes of ingest", 1024, 413, true, func(n int) attempt { return lines("&key="+xs(32<<10-len(`"x"`)), n) }},
		{"the stored bytes of ingest", 48 << 20 / encodedBytes, 413, true, func(n int) attempt { return withHeaders(128, n) }},
		{"the headers of ingest", 128, 400, false, func(n int) attempt { return withHeaders(n, 1) }},
		{"a record of ingest", recordLimit, 413, false, func(n int) attempt { return attempt{path: ingest + "raw", body: xs(n), records: 1} }},
		{"a key of ingest", 32 << 10, 413, false, func(n int) attempt { return lines("&key="+xs(n), 1) }},
	}
}

func limitsOnParameters() []limit {
	get := func(format string) func(int) attempt {
		return func(n int) attempt { return attempt{method: http.MethodGet, path: fmt.Sprintf(format, n)} }
	}
	return []limit{
		{"a name", 249, 400, false, func(n int) attempt { return attempt{method: http.MethodPut, path: "/v1/topics/" + xs(n)} }},
		{"the partitions", 1024, 400, true, func(n int) attempt {
			return attempt{method: http.MethodPut, path: "/v1/topics/wide", body: fmt.Sprintf(`{"partitions":%d}`, n)}
		}},
		{"the body of a setting", 16 << 20, 413, true, func(n int) attempt {
			return padded(attempt{method: http.MethodPatch, path: orders, body: "{}"}, n)
		}},
		{"an Idempotency-Key", 255, 400, true, func(n int) attempt {
			return attempt{path: orderRecords, body: `{"value":1}`, headers: map[string]string{"Idempotency-Key": xs(n)}, records: 1}
		}},
		{"the grants", 100, 400, true, func(n int) attempt {
			grants := list(n, func(int) string { return `{"action":"consume","resource":"` + xs(249) + `"}` })
			return attempt{path: "/v1/tokens", body: `{"name":"t","grants":[` + grants + `]}`}
		}},
		{"a list", 100_000, 400, false, get("/v1/topics?limit=%d")},
		{"the limit of a fetch", 100_000, 400, true, get(orderRecords + "?limit=%d")},
		{"the bytes of a fetch", 32 << 20, 400, true, get(orderRecords + "?limit=100000&max_bytes=%d")},
		{"a sample", 1_000_000, 400, true, get(orders + "/skew?sample=%d")},
	}
}
