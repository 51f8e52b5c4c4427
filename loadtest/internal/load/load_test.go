package load

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brocklog/brock/internal/record"
)

func TestValuesAreJSONOfTheStatedSize(t *testing.T) {
	for _, v := range []string{Value(0), Value(99_999), StampedValue(), RandomValue(7)} {
		if len(v) != ValueBytes || !json.Valid([]byte(v)) || CountValues([]byte(v)) != 1 {
			t.Errorf("%d bytes: %s", len(v), v)
		}
	}
}

func TestValuesCompressAsStated(t *testing.T) {
	shrinkage := func(value func(int) string) float64 {
		var batch record.Run
		for i := range 100 {
			batch.Data = record.Append(batch.Data, &record.Record{TimestampMs: 1e12, Value: []byte(value(i))}, 0)
		}
		plainBytes := len(batch.Data)
		batch.Compress()
		return float64(plainBytes) / float64(len(batch.Data))
	}
	usual, random := shrinkage(Value), shrinkage(RandomValue)
	t.Logf("orders shrink %.2f times, and random values %.2f", usual, random)
	if usual < 2 || usual > 3 || random != 1 {
		t.Fail()
	}
}

func TestAStallCountsAgainstTheRequestsThatItHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		took, err := Paced(t.Context(), 5, 100, []func(time.Time) error{func(time.Time) error {
			if calls++; calls == 2 {
				time.Sleep(25 * time.Millisecond)
			}
			return nil
		}})
		const ms = time.Millisecond
		if want := (Latencies{0, 25 * ms, 15 * ms, 5 * ms, 0}); err != nil || !slices.Equal(took, want) {
			t.Fatalf("got %v, %v; want %v", took, err, want)
		}
		if p50, p99 := took.Millis(50), took.Millis(99); p50 != 5 || p99 != 25 {
			t.Errorf("p50 %v, p99 %v", p50, p99)
		}
	})
}

func TestARateCoversTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func() (int, error) { time.Sleep(2 * time.Second); return 100, nil }
		got, err := For(t.Context(), 3*time.Second, []Step{slow, slow})
		if err != nil || got.Records != 400 || got.Rate() != 100 {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestAStampGivesTheAge(t *testing.T) {
	request := NewTemplate([]byte(StampedValue())).Stamp(epoch.Add(1234 * time.Microsecond))
	before := time.Since(epoch)
	ages := Latencies{}.AppendAges(slices.Concat(request, request))
	if len(ages) != 2 || ages[0]+1234*time.Microsecond < before || ages[1]+1234*time.Microsecond > time.Since(epoch) {
		t.Fatalf("ages %v of %s", ages, request)
	}
}

func TestHTTPReadsSizedChunkedAndFailedAnswersOnOneConnection(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/full" {
			w.WriteHeader(http.StatusInsufficientStorage)
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	conn, err := Dial(t.Context(), server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client := HTTP{Conn: conn}
	for _, body := range []string{"short", strings.Repeat("long", 100_000), ""} {
		if got, err := client.Do(Request("POST", "/", []byte(body))); err != nil || string(got) != body {
			t.Fatalf("got %d of %d bytes, %v", len(got), len(body), err)
		}
		var refused *StatusError
		if _, err := client.Do(Request("POST", "/full", []byte(body))); !errors.As(err, &refused) || refused.Status != 507 {
			t.Fatalf("got %v, want status 507", err)
		}
	}
}

// replying returns a connection whose other end has said text.
func replying(t *testing.T, text string) *Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := Dial(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	other, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { other.Close() })
	if _, err := io.WriteString(other, text); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestRedisWalksNestedRepliesAndReportsErrors(t *testing.T) {
	redis := Redis{replying(t, "*2\r\n*2\r\n$3\r\n1-0\r\n*1\r\n$4\r\na\r\nb\r\n$-1\r\n:42\r\n-OOM no room\r\n")}
	var seen []string
	if _, err := redis.Reply(func(b []byte) { seen = append(seen, string(b)) }); err != nil || !slices.Equal(seen, []string{"1-0", "a\r\nb"}) {
		t.Fatalf("saw %q, %v", seen, err)
	}
	if n, err := redis.Reply(nil); n != 42 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	if _, err := redis.Reply(nil); err == nil {
		t.Fatal("an error reply passed")
	}
}

func TestNATSReportsFailedAcknowledgements(t *testing.T) {
	nats := NATS{Conn: replying(t, "INFO {}\r\nPING\r\nMSG in 1 9\r\n{\"seq\":7}\r\nMSG in 1 12\r\n{\"error\":{}}\r\n"+
		"HMSG in 1 16 16\r\nNATS/1.0 503\r\n\r\n\r\n")}
	if _, err := nats.in.Peek(1); err != nil { // These answers come ahead of their requests.
		t.Fatal(err)
	}
	if reply, err := nats.API("X", ""); string(reply) != `{"seq":7}` || err != nil {
		t.Fatalf("got %q, %v", reply, err)
	}
	for _, want := range []string{"error", "503"} {
		if _, err := nats.API("X", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %s", err, want)
		}
	}
}
