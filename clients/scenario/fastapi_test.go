package scenario

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
)

// The service is the one in the Python SDK's README.
func TestAFastAPIServiceAnswersWhileBrockIsDown(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		if s.sdk != "asyncio" {
			t.Skip("it is a program for asyncio")
		}
		service := s.startService()
		web := &http.Client{Timeout: patience}
		status := func(resp *http.Response, err error) int {
			if err != nil {
				t.Error(err)
				return 0
			}
			resp.Body.Close()
			return resp.StatusCode
		}
		order := func(user, note string) int {
			return status(web.Post(service+"/orders/"+user, "application/json", strings.NewReader(`{"note":"`+note+`"}`)))
		}
		want := func(got, want int) {
			t.Helper()
			if got != want {
				t.Fatalf("the service answered %d, want %d", got, want)
			}
		}
		want(order("a", "small"), http.StatusOK)
		want(order("b", strings.Repeat("x", 1_100_000)), http.StatusInternalServerError)

		var attempts atomic.Int32
		s.refuse(http.StatusBadGateway, func(*http.Request) bool { return attempts.Add(1) > 0 })
		pending := make(chan int, 1)
		go func() { pending <- order("c", "during the outage") }()
		s.eventually("a few retries", func() bool {
			want(status(web.Get(service+"/openapi.json")), http.StatusOK)
			return attempts.Load() >= 4
		})
		if len(pending) > 0 {
			t.Fatal("the order was answered during the outage")
		}
		s.endOutage()
		want(<-pending, http.StatusOK)
		s.expectStored("in", "a", "c")
	})
}

func (s *stage) startService() (url string) {
	example := regexp.MustCompile("(?s)```python\n([^`]*FastAPI[^`]*)```").FindSubmatch(must(os.ReadFile("../python/README.md")))[1]
	source := strings.NewReplacer(brock.DefaultURL, s.proxy, `"orders"`, `"in"`).Replace(string(example))
	dir := s.t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "service.py"), []byte(source), 0o600); err != nil {
		s.t.Fatal(err)
	}
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	socket := must(listener.File())
	defer socket.Close()

	cmd := command(s.t, s.sdk, python, "-m", "uvicorn", "--app-dir", dir, "--fd", "3", "--log-level", "warning", "service:app")
	cmd.ExtraFiles = []*os.File{socket}
	cmd.Stderr = s.t.Output()
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.
	return "http://" + listener.Addr().String()
}
