package scenario

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
)

func TestAStalledUploadIsRepeated(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		var attempts atomic.Int32
		s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			switch attempts.Add(1) {
			case 1:
				s.stall(w, r)
			case 2:
				http.Error(w, "a proxy's own timeout", http.StatusRequestTimeout)
			default:
				return false
			}
			return true
		}))
		s.start("produce", patience, stopping)
		s.say("send a", 5000)
		s.say("flush")
		s.expect("stored a", "flushed")
		s.expectStored("in", "a")
		if attempts.Load() != 3 {
			t.Errorf("%d attempts, want 3", attempts.Load())
		}
	})
}

// stall gives the server half of a request's body, and passes on what the server answers when it tires of waiting.
func (s *stage) stall(w http.ResponseWriter, r *http.Request) {
	conn := must(net.Dial("tcp", s.serverAddress))
	defer conn.Close()
	head, body := must(httputil.DumpRequest(r, false)), must(io.ReadAll(r.Body))
	must(conn.Write(append(head, body[:len(body)/2]...)))
	answer := must(http.ReadResponse(bufio.NewReader(conn), r))
	defer answer.Body.Close()
	w.WriteHeader(answer.StatusCode)
	_, _ = io.Copy(w, answer.Body)
}
