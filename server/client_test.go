package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

// rule is a test that shares its site with others. topic is the path of a topic that is its own, and not yet created.
type rule func(t *testing.T, s *site, topic string)

// holdRules runs each rule on one node and on three.
func holdRules(t *testing.T, rules map[string]rule, options ...option) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		for name, test := range rules {
			t.Run(name, func(t *testing.T) { test(t, s.in(t), "/v1/topics/"+strings.ReplaceAll(name, " ", "-")) })
		}
	}, options...)
}

func quickCleanup(_ *settings, c *cluster.Config) { c.CleanupInterval = 50 * time.Millisecond }

func (s *site) put(path, body string, headers ...string) reply {
	s.t.Helper()
	return s.do(http.MethodPut, path, body, headers...)
}

func (s *site) patch(path, body string) reply {
	s.t.Helper()
	return s.do(http.MethodPatch, path, body)
}

func (s *site) remove(path string) reply {
	s.t.Helper()
	return s.do(http.MethodDelete, path, "")
}

func (r reply) invalid(texts ...string) {
	r.t.Helper()
	r.fails(http.StatusBadRequest, "invalid_request", texts...)
}

// equals fails the test unless the answer is a 200 with exactly that body, a last line end aside.
func (r reply) equals(want string) {
	r.t.Helper()
	if got := strings.TrimSuffix(r.is(http.StatusOK).body, "\n"); got != want {
		r.t.Fatalf("%s:\n got %.2000s\nwant %.2000s", r.what, got, want)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %.2000s, want %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func inPartition(topic string, index int) string {
	return fmt.Sprintf("%s/partitions/%d/records", topic, index)
}

// batchOf is a body of n records, each of them format with its index for every #.
func batchOf(n int, format string) string {
	records := make([]string, n)
	for i := range records {
		records[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return `{"records":[` + strings.Join(records, ",") + `]}`
}

func (s *site) produce(path, body string, headers ...string) api.ProduceResult {
	s.t.Helper()
	return parsed[api.ProduceResult](s.post(path, body, headers...).is(http.StatusOK))
}

func (s *site) partitionPage(path string) api.PartitionPage {
	s.t.Helper()
	return parsed[api.PartitionPage](s.get(path).is(http.StatusOK))
}

func (s *site) topicPage(path string) api.TopicPage {
	s.t.Helper()
	return parsed[api.TopicPage](s.get(path).is(http.StatusOK))
}

// readAll pages through a topic from a query, until it has caught up.
func (s *site) readAll(topic, query string) (records []api.Record, cursor string) {
	s.t.Helper()
	for {
		page := s.topicPage(topic + "/records?" + query)
		if records = append(records, page.Records...); page.CaughtUp {
			return records, page.Cursor
		}
		rest, _ := url.ParseQuery(query)
		rest.Del("from")
		rest.Set("cursor", page.Cursor)
		query = rest.Encode()
	}
}

// holdsRecords fails the test unless a reader finds n records in the topic.
func (s *site) holdsRecords(topic string, n int) {
	s.t.Helper()
	records, _ := s.readAll(topic, "")
	expect(s.t, "records in "+topic, len(records), n)
}

// placesOf lists records as partition:offset.
func placesOf(records []api.Record) string {
	places := make([]string, len(records))
	for i, r := range records {
		places[i] = fmt.Sprintf("%d:%d", r.Partition, r.Offset)
	}
	return strings.Join(places, " ")
}

// inBackground returns a function that waits for the answer to a request.
func (s *site) inBackground(method, path, body string, headers ...string) func() reply {
	done := make(chan reply, 1)
	go func() {
		defer close(done)
		done <- s.do(method, path, body, headers...)
	}()
	return func() reply { return <-done }
}

// awaitWaits returns once the site's nodes have n long polls and streams open.
func (s *site) awaitWaits(n int64) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%d waits are open", n), func() bool {
		var open int64
		for _, node := range s.nodes {
			open += node.broker.Usage().Waits
		}
		return open == n
	})
}

// eventStream reads server-sent events.
type eventStream struct {
	t        *testing.T
	response *http.Response
	lines    *bufio.Reader
}

type serverEvent struct{ kind, id, data string }

func (s *site) follow(path string, headers ...string) eventStream {
	s.t.Helper()
	response := s.open(http.MethodGet, path, "", append(headers, "Accept", "text/event-stream")...)
	s.t.Cleanup(func() { response.Body.Close() })
	expect(s.t, "status of "+path, response.StatusCode, http.StatusOK)
	if err := checkAgainstSpec(response, []byte("id: 0\n\n")); err != nil {
		s.t.Fatal(err)
	}
	return eventStream{s.t, response, bufio.NewReader(response.Body)}
}

// next skips comments.
func (e eventStream) next() (event serverEvent) {
	e.t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			e.t.Fatalf("the stream ended: %v", err)
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "event":
			event.kind = value
		case field == "id":
			event.id = value
		case field == "data":
			event.data += value
		case line == "\n" && event != serverEvent{}:
			return event
		}
	}
}

func (e eventStream) record() (r api.Record, id string) {
	e.t.Helper()
	event := e.next()
	expect(e.t, "type of the event "+event.data, event.kind, "")
	return parsed[api.Record](reply{t: e.t, what: "event", body: event.data}), event.id
}

// endsWith fails the test unless a problem event comes next, and last.
func (e eventStream) endsWith(code string) {
	e.t.Helper()
	event := e.next()
	expect(e.t, "type of the event "+event.data, event.kind, "problem")
	expect(e.t, "code", parsed[api.Problem](reply{t: e.t, what: "event", body: event.data}).Code, code)
	if rest, err := io.ReadAll(e.lines); err != nil || len(rest) > 0 {
		e.t.Fatalf("after the problem: %q, %v", rest, err)
	}
}
