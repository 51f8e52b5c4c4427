package push

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
)

const queuePath = "/v1/queues/out"

func settled(dead int) string {
	return fmt.Sprintf(`"waiting":0,"leased":0,"delayed":0,"dead":%d`, dead)
}

func TestAFailingRecordIsRetriedUnderItsIDAndHoldsUpNoOther(t *testing.T) {
	s := startSite(t, 200, func(p pushed) int {
		if p.Offset == 3 {
			return 500
		}
		return 200
	})
	s.createQueue(`"max_attempts":3`)
	s.await(queuePath, settled(1))
	s.await("/v1/topics/out.dead/records", `"brock-error":"the endpoint answered 500 Internal Server Error"`)

	ids := map[string]bool{}
	for _, p := range s.seen() {
		ids[p.header.Get("webhook-id")] = true
		if p.header.Get("Authorization") != "HEADER-SECRET" || p.header["Idempotency-Key"] != nil {
			t.Fatalf("a push has the headers %v", p.header)
		}
	}
	if len(s.seen()) != 202 || len(ids) != 200 {
		t.Errorf("%d pushes had %d ids", len(s.seen()), len(ids))
	}
}

func TestAnOutageSpendsNoAttempts(t *testing.T) {
	s := startSite(t, 1000, always(503))
	s.createQueue(`"max_attempts":1`)
	s.await(queuePath, `"last_error":"the endpoint answered 503 Service Unavailable"`)
	s.eventually(func() string { return "there were no probes" }, func() bool { return len(s.seen()) >= defaultConcurrency+5 })
	for _, p := range s.seen() {
		if p.Offset >= 100 {
			t.Fatalf("the endpoint is down, and was sent the backlog as far as offset %d", p.Offset)
		}
	}
	s.answerWith(200)
	if answer := s.await(queuePath, settled(0)); strings.Contains(answer, "last_error") {
		t.Errorf("the outage is over: %s", answer)
	}
}

func TestARecordThatAlwaysGets503DoesNotStopTheOthers(t *testing.T) {
	delivered := map[int]bool{}
	s := startSite(t, 50, func(p pushed) int {
		if p.Offset == 0 {
			return 503
		}
		delivered[p.Offset] = true
		return 200
	})
	s.createQueue(`"max_attempts":1`)
	s.eventually(func() string { return "some were never sent" }, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(delivered) == 49
	})
	s.await(queuePath, `"dead":0`)
}

func TestGonePausesTheQueueAndAKillLosesNothing(t *testing.T) {
	s := startSite(t, 1, always(410))
	s.createQueue(`"max_attempts":1`)
	if answer := s.await(queuePath, `"paused":true`); !strings.Contains(answer, "410 Gone") {
		t.Errorf("the queue does not say why: %s", answer)
	}
	s.server.Restart()
	s.await(queuePath, `"paused":true`)
	s.answerWith(200)
	s.call(200, "PATCH", queuePath, `{"paused":false}`)
	s.await(queuePath, settled(0))
	seen := s.seen()
	if len(seen) < 2 || seen[0].header.Get("webhook-id") != seen[len(seen)-1].header.Get("webhook-id") {
		t.Errorf("the pushes were %v", seen)
	}
}

func TestSecretsReachNoAnswerLogTraceOrMetric(t *testing.T) {
	var mu sync.Mutex
	var exported strings.Builder
	collector := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&exported, r.Body)
	})
	s := startSite(t, 1, always(500), "BROCK_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL,
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_TRACES_SAMPLER=always_on", "OTEL_BSP_SCHEDULE_DELAY=50")
	secretIn := func(answer string) string { return regexp.MustCompile(`whsec_([^"]+)`).FindStringSubmatch(answer)[1] }
	secrets := []string{"HEADER-SECRET", "HOOK-SECRET", secretIn(s.createQueue(`"max_attempts":1`))}
	shown := s.await(queuePath, settled(1)) + s.await("/v1/topics/out.dead/records", "brock-error")
	secrets = append(secrets, secretIn(s.call(200, "PATCH", queuePath, `{"push":{"rotate_secret":true}}`)))

	toAdmin := s.call(200, "GET", "/v1/queues", "") + s.call(200, "PATCH", queuePath, `{"push":{"concurrency":2}}`) + shown
	toAdmin += s.call(400, "PATCH", queuePath, `{"push":{"headers":{"A":"HEADER-SECRET\n"}}}`)
	toAdmin += s.call(409, "PUT", queuePath, `{"topic":"orders","push":{"headers":{"A":"HEADER-SECRET"}}}`)
	toAdmin += s.call(400, "PUT", "/v1/hooks/in", `{"topic":"orders","sender":"standard","secret":"HOOK-SECRET"}`)
	toAdmin += s.call(400, "PUT", "/v1/hooks/in", `{"topic":"orders","sender":"HOOK-SECRET","secret":"github"}`)
	toAdmin += s.call(201, "PUT", "/v1/hooks/in", `{"topic":"orders","sender":"github","secret":"HOOK-SECRET-1"}`)
	toAdmin += s.call(200, "PUT", "/v1/hooks/in", `{"topic":"orders","sender":"github","secret":"HOOK-SECRET-2"}`)
	toAdmin += s.call(200, "GET", "/v1/hooks", "") + s.call(401, "POST", "/v1/hooks/in/events?secret=HOOK-SECRET", "HOOK-SECRET")

	grants := `[{"action":"queue","resource":"*"},{"action":"manage","resource":"*"},{"action":"produce","resource":"*"},{"action":"consume","resource":"*"}]`
	token := regexp.MustCompile(`brock_\w+`).FindString(s.call(201, "POST", "/v1/tokens", `{"name":"worker","grants":`+grants+`}`))
	_, one := s.callAs(token, "GET", queuePath, "")
	_, all := s.callAs(token, "GET", "/v1/queues", "")
	if status, answer := s.callAs(token, "PATCH", queuePath, `{"push":{"rotate_secret":true}}`); status != 403 {
		t.Errorf("a token without admin changed a push: %s", answer)
	}
	metrics := s.await("/metrics", `brock_push_requests_total{outcome="failed",queue="out"} 1`)
	s.call(404, "GET", "/v1/hooks/the-last-request", "")
	var traces string
	s.eventually(func() string { return "no traces came" }, func() bool {
		mu.Lock()
		defer mu.Unlock()
		traces = exported.String()
		return strings.Contains(traces, "the-last-request")
	})

	for _, place := range []struct{ name, text, has string }{
		{"an admin's answers", strings.ReplaceAll(toAdmin, `"url":"`+s.endpointURL+"/PATH-SECRET", "WHOLE-URL"), "WHOLE-URL"},
		{"a worker's answers", one + all, s.endpointURL},
		{"the log", s.server.Log(), "a webhook was refused"},
		{"the metrics", metrics, `brock_hook_deliveries_total{hook="in",outcome="bad_signature"} 1`},
		{"the traces", traces, "/v1/hooks/{hook}/events"},
	} {
		if !strings.Contains(place.text, place.has) {
			t.Errorf("%s should have %s", place.name, place.has)
		}
		for _, secret := range append(secrets, "PATH-SECRET") {
			if strings.Contains(place.text, secret) {
				t.Errorf("%s is in %s", secret, place.name)
			}
		}
	}
}

func TestAnErasedRecordIsNotPushed(t *testing.T) {
	s := startSite(t, 1, always(200))
	s.call(200, "POST", "/v1/topics/orders/records", `{"key":"ada","value":1}`)
	s.createQueue(`"paused":true`)
	s.await(queuePath, `"waiting":2`)
	s.call(204, "DELETE", "/v1/topics/orders/records?key=ada", "")
	s.call(200, "PATCH", queuePath, `{"paused":false}`)
	s.await(queuePath, settled(0))
	if pushes := s.seen(); len(pushes) != 1 || pushes[0].Offset != 0 {
		t.Errorf("the endpoint was sent %+v", pushes)
	}
}
