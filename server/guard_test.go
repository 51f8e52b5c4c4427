package server

import (
	"net/http"
	"testing"

	"github.com/brocklog/brock/cluster"
)

func TestWebPagesCannotUseAVisitorsBrowser(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) { c.AllowHosts = []string{"brock.internal"} })
	topic := s.createTopic("t", "")
	for _, headers := range [][]string{
		{"Origin", "https://other.example"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Origin", "http://localhost:3000"},
	} {
		page := s.with(headers...)
		page.post(topic+"/records", `{"value":1}`, "Content-Type", "application/x-www-form-urlencoded").fails(http.StatusForbidden, "forbidden", "--cors-origin")
		page.remove(topic).fails(http.StatusForbidden, "forbidden")
		read := page.get(topic + "/records")
		expect(t, "Access-Control-Allow-Origin", read.header.Get("Access-Control-Allow-Origin"), "")
		expect(t, "X-Content-Type-Options", read.header.Get("X-Content-Type-Options"), "nosniff")
	}
	for _, host := range []string{"other.example", "localhost.other.example:7092", "127.0.0.1.other.example"} {
		s.get(topic+"/records", "Host", host).fails(http.StatusForbidden, "forbidden", "--allow-host")
		s.post(topic+"/records", `{"value":1}`, "Host", host, "Origin", "http://"+host).fails(http.StatusForbidden, "forbidden")
		s.get("/healthz", "Host", host).is(http.StatusOK)
	}
	s.holdsRecords(topic, 0)
	for _, host := range []string{"localhost:7092", "[::1]:7092", "Brock.Internal:80"} {
		s.produce(topic+"/records", `{"value":1}`, "Host", host, "Origin", "http://"+host)
	}
}
