package server

import (
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/server/api"
)

const (
	ingestRoute = "/v1/topics/:topic/ingest"
	// Each refusalWindow has one line for each topic and code, and at most maxRefusalLines in all.
	refusalWindow   = time.Minute
	maxRefusalLines = 20
)

// quotedText matches what a problem's detail quotes from the request.
var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// logRefusedIngest tells the operator of a webhook that was not stored, since its sender seldom does.
// The line has no URL, header value or part of the body, any of which may hold a secret.
func (rq *request) logRefusedIngest(answer api.Problem) {
	if rq.Request().Method != http.MethodPost {
		return
	}
	switch rq.Path() {
	case ingestRoute:
		rq.logRefusal("an ingest request was refused", "topic", answer)
	case hookEventsRoute:
		rq.logRefusal("a webhook was refused", "hook", answer)
	}
}

// logRefusal names the request by its path parameter.
func (rq *request) logRefusal(message, parameter string, answer api.Problem) {
	name := rq.Param(parameter)
	if meta.CheckName(parameter, name) != nil {
		name = ""
	}
	allowed, unlogged := rq.server.refusedIngests.allow(parameter+" "+name+" "+answer.Code, time.Now())
	if !allowed {
		return
	}
	rq.server.log.Warn(message, parameter, name, "status", answer.Status, "code", answer.Code,
		"detail", quotedText.ReplaceAllString(answer.Detail, "…"), "from", rq.Request().RemoteAddr, "unlogged_before", unlogged)
}

// refusalLimiter bounds the lines that refusals add to the log. Its zero value is ready for use.
type refusalLimiter struct {
	mu          sync.Mutex
	windowStart time.Time
	logged      map[string]bool // the kinds of this window
	unlogged    int
}

// allow reports whether a refusal of this kind gets a line, and if so how many got none since the last line.
func (l *refusalLimiter) allow(kind string, now time.Time) (allowed bool, unlogged int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.windowStart) >= refusalWindow {
		l.windowStart = now
		l.logged = map[string]bool{}
	}
	if l.logged[kind] || len(l.logged) == maxRefusalLines {
		l.unlogged++
		return false, 0
	}
	l.logged[kind] = true
	unlogged = l.unlogged
	l.unlogged = 0
	return true, unlogged
}
