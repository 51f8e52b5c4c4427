package workload

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/simulation/history"
)

// anytime lists the refusals that faults can cause on any route.
var anytime = []string{"no_connection", "no_answer", "unavailable", "outcome_unknown", "overloaded", "disk_full"}

// client is one sequential user of the cluster.
type client struct {
	*Load
	ctx    context.Context
	group  *sync.WaitGroup
	name   string
	random *rand.Rand
	lastID int
}

func (c *client) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func (c *client) upTo(d time.Duration) time.Duration { return time.Duration(c.random.Int64N(int64(d))) }

// pace waits for mean on average, and reports whether the client is still wanted.
func (c *client) pace(mean time.Duration) bool {
	if c.cfg.Slowdown > 1 && !c.calm.Load() {
		mean *= time.Duration(c.cfg.Slowdown)
	}
	return Sleep(c.ctx, c.upTo(2*mean))
}

func (c *client) writing(mean time.Duration) bool { return c.pace(mean) && !c.calm.Load() }

var randomText = noise.Text(1 << 20)

func (c *client) newRecord(key string, maxPadding int) Record {
	c.lastID++
	id := fmt.Sprint(c.name, "-", c.lastID)
	padding := strings.Repeat(id, c.random.IntN(maxPadding)/len(id))
	// Half of the records compress to almost nothing, and the others fill segments.
	if c.oneIn(2) {
		padding = randomText[c.random.IntN(len(randomText)/2):][:min(len(padding), len(randomText)/2)]
	}
	return Record{Key: key, Value: fmt.Appendf(nil, "%q", id+padding), Headers: map[string]string{"id": id}}
}

// attempt sends r to some node, over a path that now and then loses the answer, hangs up early, or
// delivers the request long after the client has moved on. Any refusal that neither faults nor
// expected explain is a violation.
func (c *client) attempt(r Request, out any, expected ...string) (Answer, history.Span) {
	nodes := c.cfg.Nodes()
	url, span := nodes[c.random.IntN(len(nodes))], history.Span{Call: c.Now()}
	if r.Timeout = 1500 * time.Millisecond; c.oneIn(4) || c.calm.Load() {
		r.Timeout = 6 * time.Second // outlasts the server's own limit, to hear its verdict
	}
	a := Answer{Outcome: history.Unknown, Code: "no_answer"}
	switch luck := c.random.IntN(100); {
	case luck > 3 || c.calm.Load() || r.Method == http.MethodGet:
		a = Send(c.ctx, url, r, out)
	case luck == 0:
		c.sendLate(url, r, c.upTo(2*time.Second))
	case luck == 1:
		r.Timeout = time.Microsecond + c.upTo(5*time.Millisecond)
		a = Send(c.ctx, url, r, out)
	default:
		Send(c.ctx, url, r, nil)
	}
	span.Return = c.Now()

	c.recordAnswer(c.name, url, r, a, span)
	damage := a.Code == "data_corrupt" && c.Damaged.Load()
	if !a.OK() && !damage && !slices.Contains(anytime, a.Code) && !slices.Contains(expected, a.Code) {
		c.History.Report("unexpected-answer", "%s %s%s at %s: %v", r.Method, url, r.Path, span.Return, a.Err())
	}
	return a, span
}

func (l *Load) recordAnswer(client, url string, r Request, a Answer, span history.Span) {
	code, detail := a.Code, []byte(a.Detail)
	if a.OK() {
		code, detail = "ok", bytes.TrimSpace(a.body)
	}
	l.cfg.Trace("%s %s %s%s took %s: %s %.160s", client, r.Method, url, r.Path, span.Return-span.Call, code, detail)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers[code]++
}

// sendLate counts the request among its client's group, so that Finish outwaits a late write.
func (c *client) sendLate(url string, r Request, delay time.Duration) {
	c.group.Go(func() {
		if Sleep(c.ctx, delay) {
			Send(c.ctx, url, r, nil)
		}
	})
}

// settle repeats a request whose outcome is unknown until it is answered with a 2xx or one of the
// final codes. A first attempt that is plainly refused is not repeated, so the checker can hold the
// server to that refusal.
func (c *client) settle(r Request, out any, final ...string) (a Answer, whole history.Span) {
	a, whole = c.attempt(r, out, final...)
	if a.Outcome != history.Unknown {
		return a, whole
	}
	for !a.OK() && !slices.Contains(final, a.Code) && c.pace(50*time.Millisecond) {
		a, _ = c.attempt(r, out, final...)
	}
	if whole.Return = c.Now(); !a.OK() {
		a.Outcome = history.Unknown
	}
	return a, whole
}

// recordWrite notes a write of records to topic. placed is the answer's list, if there was one.
func (l *Load) recordWrite(w history.Write, topic string, records, placed []Record) {
	for _, r := range records {
		w.Sent = append(w.Sent, r.content())
	}
	if w.Outcome == history.Done && len(placed) != len(records) {
		l.History.Report("unexpected-answer", "%d records from %s on were given %d offsets", len(records), w.Sent[0].ID, len(placed))
	} else if w.Outcome == history.Done {
		for _, r := range placed {
			r.Topic = topic
			w.Placed = append(w.Placed, r.position())
		}
	}
	l.cfg.Trace("the write of %d records from %s on is %s %v", len(records), w.Sent[0].ID, w.Outcome, w.Placed)
	history.Add(l.History, &l.History.Writes, w)
}
