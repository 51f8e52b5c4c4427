package push

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

const adminToken = "the-admin-token-of-the-push-tests"

// site is a real server with the topic orders, and an endpoint on loopback that it may push to.
type site struct {
	t           *testing.T
	server      *brocktest.Server
	endpointURL string

	mu     sync.Mutex
	pushes []pushed
	// status chooses the answer to a push. It runs under mu.
	status func(pushed) int
}

type pushed struct {
	Offset int
	header http.Header
}

func startSite(t *testing.T, records int, status func(pushed) int, env ...string) *site {
	t.Parallel()
	s := &site{t: t, status: status}
	s.endpointURL = serve(t, s.take).URL
	s.server = brocktest.Start(t, append(env, "BROCK_PUSH_ALLOW=127.0.0.1", "BROCK_ADMIN_TOKEN="+adminToken)...)
	s.call(201, "PUT", "/v1/topics/orders", "{}")
	s.produce(records)
	return s
}

func (s *site) take(w http.ResponseWriter, r *http.Request) {
	p := pushed{header: r.Header}
	if json.NewDecoder(r.Body).Decode(&p) != nil {
		return // The server was killed.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pushes = append(s.pushes, p)
	w.WriteHeader(s.status(p))
	fmt.Fprint(w, r.URL, r.Header)
}

func (s *site) answerWith(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = always(status)
}

func always(status int) func(pushed) int { return func(pushed) int { return status } }

func (s *site) seen() []pushed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pushes
}

func (s *site) produce(records int) {
	s.call(200, "POST", "/v1/topics/orders/records", `{"records":[`+strings.Repeat(`{"value":1},`, records-1)+`{"value":1}]}`)
}

// createQueue makes the queue out, and returns the answer.
func (s *site) createQueue(settings string) string {
	push := `"push":{"url":"` + s.endpointURL + `/PATH-SECRET","headers":{"Authorization":"HEADER-SECRET"}}`
	return s.call(201, "PUT", "/v1/queues/out", `{"topic":"orders","backoff":"50ms","max_backoff":"200ms",`+settings+`,`+push+`}`)
}

func (s *site) call(status int, method, path, body string) string {
	s.t.Helper()
	got, answer := s.callAs(adminToken, method, path, body)
	if got != status {
		s.t.Fatalf("%s %s: %d %s", method, path, got, answer)
	}
	return answer
}

func (s *site) callAs(token, method, path, body string) (int, string) {
	s.t.Helper()
	request, _ := http.NewRequest(method, s.server.URL()+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

// await returns the first answer to a GET that has the text.
func (s *site) await(path, text string) (answer string) {
	s.t.Helper()
	s.eventually(func() string { return "no " + text + " in " + answer }, func() bool {
		_, answer = s.callAs(adminToken, "GET", path, "")
		return strings.Contains(answer, text)
	})
	return answer
}

func (s *site) eventually(failure func() string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%.2000s\n%s", failure(), s.server.Log())
		}
	}
}
