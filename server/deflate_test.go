package server

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAnswersAreCompressedWhenThatPays(t *testing.T) {
	holdRules(t, map[string]rule{"gzip": answersInGzip})
}

func answersInGzip(t *testing.T, s *site, topic string) {
	const accept, forwarded, far, insists = "Accept-Encoding", "X-Forwarded-For", "203.0.113.9, 10.0.0.1", "gzip, identity;q=0.5"
	s.put(topic, `{"partitions":1}`).is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, batchOf(5000, `{"value":{"n":#,"note":"`+strings.Repeat("x", 200)+`"}}`))

	for _, c := range []struct {
		query      string
		headers    []string
		compressed bool
	}{
		{"limit=100", []string{accept, "gzip, deflate, br, zstd"}, false},
		{"limit=100", []string{accept, "*"}, false},
		{"limit=100", []string{accept, "gzip", forwarded, "192.168.1.7"}, false},
		{"limit=100", []string{accept, "gzip", forwarded, far}, true},
		{"limit=100", []string{accept, "*", forwarded, far}, true},
		{"limit=100", []string{accept, "br", forwarded, far}, false},
		{"limit=100", []string{accept, "*, gzip;q=0", forwarded, far}, false},
		{"limit=100", []string{accept, "gzip;q=0.5, identity", forwarded, far}, false},
		{"limit=100", []string{accept, insists}, true},
		{"limit=100", []string{accept, "GZIP, *; q=0"}, true},
		{"limit=1", []string{accept, insists}, false},
		{"limit=5000&max_bytes=4000000", []string{accept, insists}, true}, // It goes in several pieces.
	} {
		want := s.get(path + "?" + c.query).is(http.StatusOK).body
		got := s.do(http.MethodGet, path+"?"+c.query, "", c.headers...).is(http.StatusOK)
		what := c.query + " " + strings.Join(c.headers, " ")
		expect(t, what, got.header.Get("Content-Encoding") == "gzip", c.compressed)
		if c.compressed {
			expect(t, what+" shrinks", len(got.body) < len(want)/5, true)
			reader, err := gzip.NewReader(strings.NewReader(got.body))
			expect(t, what, err, nil)
			plain, err := io.ReadAll(reader)
			expect(t, what, err, nil)
			got.body = string(plain)
		}
		expect(t, what, got.body, want)
	}
}
