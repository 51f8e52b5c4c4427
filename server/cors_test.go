package server

import (
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster"
)

func TestCORS(t *testing.T) {
	t.Parallel()
	const listed = "https://app.example"
	s := startSite(t, 1, withAdminToken, func(c *settings, _ *cluster.Config) { c.CORSOrigins = []string{listed} })
	for origin, allowed := range map[string]string{listed: listed, "https://app.example.test": "", "null": ""} {
		page := s.with("Origin", origin)
		preflight := page.do("OPTIONS", "/v1/topics/a", "", "Access-Control-Request-Method", "PUT", "Access-Control-Request-Headers", "authorization")
		replies := []reply{
			preflight, page.get("/v1/topics").is(401), page.get("/absent").is(404),
			page.as(testAdminToken).get("/v1/topics").is(200), page.as(testAdminToken).get("/v1/topics/absent").is(404),
		}
		for _, r := range replies {
			if got := r.header.Get("Access-Control-Allow-Origin"); got != allowed || r.header.Get("Vary") != "Origin" {
				t.Errorf("%s from %s has the headers %v", r.what, origin, r.header)
			}
		}
		if allowed != "" && (preflight.status != 204 || preflight.header.Get("Access-Control-Allow-Headers") != "authorization" ||
			!strings.Contains(replies[1].header.Get("Access-Control-Expose-Headers"), "Brock-Cursor")) {
			t.Errorf("the preflight got %d %v, and the request %v", preflight.status, preflight.header, replies[1].header)
		}
	}
}

func TestCORSOriginsAreChecked(t *testing.T) {
	for origin, valid := range map[string]bool{
		"*": true, "https://app.example": true, "http://localhost:3000/": true,
		"app.example": false, "localhost:3000": false, "https://app.example/shop": false, "https://*.example": false, "null": false,
	} {
		if err := checkOrigins([]string{origin}); (err == nil) != valid {
			t.Errorf("%s: got %v", origin, err)
		}
	}
}
