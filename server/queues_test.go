package server

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/server/api"
)

// testQueue is a queue on a topic of the same name.
type testQueue struct {
	*site
	path, topic string
}

// newQueue takes the queue's other settings as JSON members, each after a comma.
func (s *site) newQueue(name, topicSettings, members string) testQueue {
	s.t.Helper()
	q := testQueue{s, "/v1/queues/" + name, s.createTopic(name, topicSettings)}
	s.do("PUT", q.path, fmt.Sprintf(`{"topic":%q%s}`, name, members)).is(201)
	return q
}

func (q testQueue) add(records ...string) {
	q.t.Helper()
	q.post(q.topic+"/records", `{"records":[`+strings.Join(records, ",")+`]}`).is(200)
}

// take receives until it has as many records as want has words, and requires their values and attempts, as in "7#1 8#2".
func (q testQueue) take(want string) (got []api.QueueRecord) {
	q.t.Helper()
	body := `{"limit":100}`
	if want != "" {
		body = `{"limit":100,"wait":"1s"}`
	}
	eventually(q.t, "receiving "+want, func() bool {
		got = append(got, parsed[api.ReceiveResult](q.post(q.path+"/receive", body).is(200)).Records...)
		return len(got) >= len(strings.Fields(want))
	})
	var words []string
	for _, r := range got {
		words = append(words, fmt.Sprintf("%s#%d", r.Value, r.Attempt))
	}
	if strings.Join(words, " ") != want {
		q.t.Fatalf("received %q, want %q", words, want)
	}
	return got
}

// tell sends a record's receipt, and requires it to be stale or not.
func (q testQueue) tell(verb string, r api.QueueRecord, members string, stale bool) {
	q.t.Helper()
	answer := q.post(q.path+"/"+verb, fmt.Sprintf(`{"receipts":[%q]%s}`, r.Receipt, members)).is(200)
	if got := len(parsed[api.ReceiptResult](answer).Stale) == 1; got != stale {
		q.t.Fatalf("%s of %s#%d: stale is %v", verb, r.Value, r.Attempt, got)
	}
}

func (q testQueue) shows(text string) {
	q.t.Helper()
	eventually(q.t, q.path+" showing "+text, func() bool { return strings.Contains(q.get(q.path).is(200).body, text) })
}

func TestQueueLeasesAndReceipts(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		q := s.newQueue("jobs", `{}`, `,"lease":"1h","backoff":"0"`)
		q.add(`{"value":1}`, `{"value":2}`, `{"value":3}`)
		lapsing := parsed[api.ReceiveResult](s.post(q.path+"/receive", `{"lease":"1s","wait":"30s"}`).is(200)).Records[0]
		q.shows(`"waiting":3,"leased":0`)
		got := q.take("1#2 2#1 3#1")
		for _, verb := range []string{"ack", "nack", "extend"} {
			q.tell(verb, lapsing, "", true)
		}
		q.tell("ack", got[0], "", false)
		q.tell("ack", got[0], "", false)
		q.tell("ack", lapsing, "", true)
		q.tell("extend", got[1], `,"lease":"2h"`, false)
		q.tell("nack", got[2], `,"delay":"1h"`, false)
		q.shows(`"waiting":0,"leased":1,"delayed":1,"dead":0`)

		s.restart()
		q.take("")
		q.shows(`"waiting":0,"leased":1,"delayed":1,"dead":0`)
		q.tell("nack", got[1], "", false)
		again := q.take("2#2")
		s.post(q.path+"/receive", fmt.Sprintf(`{"ack":[%q,%q,%q]}`, again[0].Receipt, got[1].Receipt, got[2].Receipt)).
			is(200, fmt.Sprintf(`{"records":[],"stale":[%q]}`, got[1].Receipt))
		q.shows(`"waiting":0,"leased":0,"delayed":0,"dead":0`)

		other := s.newQueue("other", `{}`, ``)
		s.post(other.path+"/ack", fmt.Sprintf(`{"receipts":[%q]}`, got[0].Receipt)).fails(400, "invalid_request", "not a receipt of queue other")
		s.do("DELETE", q.path, "").is(204)
		s.post(q.path+"/receive", "").fails(404, "queue_not_found")
		s.do("PUT", q.path, `{"topic":"jobs"}`).is(201)
		q.take("1#1 2#1 3#1")
		q.tell("ack", lapsing, "", true)
	})
}

func TestOrderedQueueDeadLettersAndRedrive(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		q := s.newQueue("jobs", `{}`, `,"ordered":true,"lease":"1h","max_attempts":2,"backoff":"0"`)
		q.add(`{"key":"a","value":1,"headers":{"h":"v"}}`, `{"key":"a","value":2}`, `{"key":"b","value":3}`, `{"key":"a","value":4}`)
		q.tell("nack", q.take("1#1 3#1")[0], "", false)
		last := q.take("1#2")[0]
		q.tell("nack", last, `,"error":"no such user"`, false)
		second := q.take("2#1")[0]
		q.tell("ack", last, "", true)
		s.get("/v1/topics/jobs.dead/records").is(200,
			`"key":"a","value":1,"headers":{"h":"v","brock-queue":"jobs","brock-source":"jobs/0@0","brock-attempts":"2","brock-error":"no such user"}}]`)

		s.post("/v1/topics/jobs.dead/records", `{"value":9,"headers":{"brock-queue":"jobs"}}`).is(200)
		s.post(q.path+"/redrive", "").is(200, `{"count":1}`)
		s.post(q.path+"/redrive", "").is(200, `{"count":0}`)
		s.restart()
		q.take("")
		q.tell("ack", second, "", false)
		q.tell("ack", q.take("4#1")[0], "", false)
		q.tell("nack", q.take("1#1")[0], `,"dead":true`, false)
		q.shows(`"dead":1`)
		s.get("/v1/topics/jobs.dead/partitions/0/records/2").is(200, `{"h":"v","brock-queue":"jobs","brock-source":"jobs/0@0","brock-attempts":"1"`)
		s.get("/v1/topics/jobs.dead").is(200, `"message_count":3`)
	})
}

func TestQueueChoosesRecords(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	q := s.newQueue("jobs", `{}`, `,"lease":"1h","match":[1.0],"paused":true`)
	at := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339Nano) }
	q.add(`{"value":[1,0],"headers":{"brock-deliver-at":"`+at(time.Hour)+`"}}`, `{"value":[2]}`, `{"value":[1]}`, `{"value_base64":"/w=="}`,
		`{"value":[1,3],"headers":{"brock-deliver-at":"soon"}}`, `{"value":[1,4]}`)
	q.take("")
	q.shows(`"waiting":2,"leased":0,"delayed":1,"dead":1`)
	s.get("/v1/topics/jobs.dead/records").is(200, `"brock-attempts":"0","brock-error":"brock-deliver-at is \"soon\"`)
	s.do("PATCH", q.path, `{"paused":false,"match":[4]}`).is(200)
	q.take("[1,4]#1")

	s.do("PATCH", q.path, `{"match":{}}`).is(200)
	due := time.Now().Add(500 * time.Millisecond).Truncate(time.Millisecond)
	s.do("PATCH", q.topic, `{"partitions":2}`).is(200)
	s.post(q.topic+"/partitions/1/records", `{"value":5,"headers":{"brock-deliver-at":"`+due.UTC().Format(time.RFC3339Nano)+`"}}`).is(200)
	q.take("5#1")
	if time.Now().Before(due) {
		t.Error("a delayed record came early")
	}
	s.do("PUT", "/v1/queues/late", `{"topic":"jobs","from":"latest"}`).is(201, `"waiting":0`)
}

func TestQueueOutlivesItsRecordsAndTopics(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	q := s.newQueue("jobs", `{}`, `,"ordered":true,"lease":"1h","backoff":"1h","max_backoff":"1h"`)
	large := `"` + strings.Repeat("x", 20<<10) + `"`
	q.add(`{"key":"a","value":1}`, `{"key":"a","value":2}`, `{"key":"a","value":`+large+`}`, `{"value":4}`)
	got := q.take("1#1 4#1")
	q.tell("nack", got[0], "", false)
	s.do("DELETE", q.topic+"/partitions/0/records?before=2", "").is(200)
	q.shows(`"expired":2`)
	third := q.take(large + "#1")[0]

	s.do("DELETE", "/v1/topics/jobs.dead", "").is(204)
	q.tell("nack", third, `,"dead":true`, false)
	q.shows("there is no topic jobs.dead")
	s.createTopic("jobs.dead", `{"max_record_bytes":1000}`)
	q.shows("refuses it: jobs/0@2 is 20483 bytes")
	q.tell("nack", got[1], `,"dead":true`, false)
	q.shows(`"waiting":1,"leased":0,"delayed":0,"dead":1`)
	s.do("PATCH", "/v1/topics/jobs.dead", `{"max_record_bytes":30000}`).is(200)
	q.shows(`"waiting":0,"leased":0,"delayed":0,"dead":2,"expired":2,"oldest_seconds":0}`)

	s.post(q.path+"/redrive", "").is(200, `{"count":2}`)
	letters := q.take("4#1 " + large + "#1")
	s.do("DELETE", "/v1/topics/jobs.dead", "").is(204)
	q.tell("nack", letters[1], `,"delay":"0"`, false)
	q.add(`{"key":"a","value":5}`)
	q.take("5#1")

	s.do("DELETE", q.topic, "").is(204)
	s.createTopic("jobs", `{}`)
	s.post(q.path+"/receive", `{"wait":"30s"}`).fails(404, "topic_not_found", "has been deleted")
	q.shows("has been deleted")
}

func TestFullQueueSaysSoAndGoesOn(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(n *settings, c *cluster.Config) {
		c.Queues = queues.New(queues.Config{MemoryBytes: 300, Logger: n.Logger})
	})
	q := s.newQueue("jobs", `{}`, `,"ordered":true,"lease":"1h"`)
	q.add(`{"key":"a","value":1}`, `{"key":"a","value":2}`)
	first := q.take("1#1")[0]
	q.add(`{"key":"b","value":3}`)
	q.shows("memory is full")
	q.take("")
	q.tell("ack", first, "", false)
	q.tell("ack", parsed[api.ReceiveResult](s.post(q.path+"/receive", `{"wait":"30s"}`).is(200, `"value":2`)).Records[0], "", false)
	q.take("3#1")
}

func TestQueueRefusesBadRequests(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	s.get("/v1/queues").is(200, `{"queues":[],"has_more":false}`)
	s.get("/v1/queues/jobs").fails(404, "queue_not_found")
	q := s.newQueue("jobs", `{}`, ``)
	s.do("PUT", q.path, `{"topic":"jobs","lease":"30000ms"}`).is(200)
	s.do("PUT", q.path, `{"topic":"jobs","lease":"1m"}`).fails(409, "queue_exists", "lease")
	s.do("PUT", "/v1/queues/new", `{"topic":"missing"}`).fails(404, "topic_not_found")
	for _, c := range [][4]string{
		{"PUT", "/v1/queues/new", `{}`, "topic is required"},
		{"PUT", "/v1/queues/a%20b", `{"topic":"jobs"}`, "queue name"},
		{"PUT", "/v1/queues/" + strings.Repeat("n", 249), `{"topic":"jobs"}`, "dead_letter_topic"},
		{"PATCH", q.path, `{"ordered":true}`, "ordered is fixed"},
		{"PATCH", q.path, `{"lease":"13h"}`, "1s to 12h"},
		{"PATCH", q.path, `{"max_attempts":0}`, "max_attempts"},
		{"PATCH", q.path, `{"backoff":"1h"}`, "longer than max_backoff"},
		{"PATCH", q.path, `{"dead_letter_topic":"jobs"}`, "own topic"},
		{"POST", q.path + "/receive", `{"limit":1001}`, "limit"},
		{"POST", q.path + "/receive", `{"lease":"0"}`, "lease"},
		{"POST", q.path + "/ack", `{}`, "receipts"},
		{"POST", q.path + "/ack", `{"receipts":["x"]}`, "receipts[0]"},
		{"POST", q.path + "/ack", `{"receipts":["` + strings.Repeat("A", 24) + `"]}`, "not a receipt"},
		{"POST", q.path + "/nack", `{"receipts":[],"delay":"2y"}`, "delay"},
		{"POST", q.path + "/redrive", `{"limit":1}`, "limit"},
	} {
		s.do(c[0], c[1], c[2]).fails(400, "invalid_request", c[3])
	}
	s.get("/v1/topics").is(200, `"name":"jobs.dead"`)
	s.get("/v1/topics/new.dead").fails(404, "topic_not_found")
}

func TestQueueNeedsGrantsOnItsTopics(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, withAdminToken)
	q := s.as(testAdminToken).newQueue("jobs", `{}`, ``)
	s.as(testAdminToken).newQueue("hidden", `{}`, ``)
	viewer := s.as(s.newToken("viewer", "queue jobs"))
	if list := parsed[api.QueueList](viewer.get("/v1/queues").is(200)); len(list.Queues) != 1 {
		t.Errorf("the token sees %+v", list.Queues)
	}
	viewer.post(q.path+"/receive", "").fails(403, "forbidden", "consume")
	worker := s.as(s.newToken("worker", "queue jobs", "consume jobs"))
	worker.post(q.path+"/receive", "").is(200)
	worker.post(q.path+"/redrive", "").fails(403, "forbidden", "manage")
	worker.do("DELETE", q.path, "").fails(403, "forbidden", "manage")
	owner := s.as(s.newToken("owner", "queue jobs*", "manage jobs", "produce jobs.dead", "consume jobs.dead"))
	owner.do("PATCH", q.path, `{"paused":true}`).is(200)
	owner.do("PATCH", q.path, `{"dead_letter_topic":"hidden"}`).fails(403, "forbidden", "hidden")
	owner.do("PATCH", q.path, `{"push":{"url":"http://127.0.0.1/"}}`).fails(403, "forbidden", "admin")
	owner.do("PUT", "/v1/queues/jobs2", `{"topic":"hidden","dead_letter_topic":"jobs.dead"}`).fails(403, "forbidden", "hidden")
}

func TestBackupHoldsQueues(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		q := s.as(testAdminToken).newQueue("jobs", `{}`, `,"lease":"1h","backoff":"0"`)
		q.add(`{"value":1}`, `{"value":2}`, `{"value":3}`)
		got := q.take("1#1 2#1 3#1")
		q.tell("ack", got[0], "", false)
		q.tell("nack", got[1], "", false)
		q.tell("nack", got[2], `,"dead":true`, false)
		q.shows(`"dead":1`)
		dir := t.TempDir()
		if err := offline.Restore(dir, strings.NewReader(q.get("/v1/backup").is(200).body), io.Discard); err != nil {
			t.Fatal(err)
		}
		q.site = startSite(t, 1, withAdminToken, func(_ *settings, n *cluster.Config) { n.DataDir = dir }).as(testAdminToken)
		q.tell("ack", got[1], "", true)
		q.take("2#2")
		q.post(q.path+"/redrive", "").is(200, `{"count":1}`)
		q.take("3#1")
	}, withAdminToken)
}
