package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/brocktest"
)

const total = 1000

// fault acts once the server has answered the nth request that matches route.
type fault struct {
	route string
	nth   int
	// act reports whether the answer is lost.
	act  func(path string) bool
	seen int
}

func TestScenario(t *testing.T) { eachSDK(t, runScenario) }

func runScenario(t *testing.T, name string) {
	server := brocktest.Start(t)
	direct := func() *brock.Client {
		c, _ := brock.New(brock.Config{URLs: []string{server.URL()}})
		return c
	}
	var stdin io.WriteCloser
	lose := func(string) bool { return true }
	crash := func(string) bool { server.Restart(); return true }
	evict := func(path string) bool {
		parts := strings.Split(path, "/")
		if err := direct().Leave(t.Context(), parts[3], parts[5], ""); err != nil {
			t.Errorf("evict: %v", err)
		}
		return false
	}
	faults := []*fault{
		{route: "POST .*/orders/records", nth: 2, act: lose},
		{route: "POST .*/orders/records", nth: 9, act: crash},
		{route: "POST .*/invoices/records", nth: 1, act: lose},
		{route: "GET .*/orders/records", nth: 3, act: crash},
		{route: "POST .*/billing/.*/poll", nth: 1, act: lose},
		{route: "POST .*/billing/.*/poll", nth: 4, act: crash},
		{route: "POST .*/audit/.*/heartbeat", nth: 1, act: func(string) bool { fmt.Fprintln(stdin); return false }},
		{route: "POST .*/audit/.*/poll", nth: 4, act: evict},
		{route: "POST /v1/transactions", nth: 2, act: crash},
		{route: "POST .*/invoicing/.*/poll", nth: 5, act: evict},
		{route: "POST /v1/transactions", nth: 8, act: lose},
	}
	var mu sync.Mutex
	proxy := server.Proxy(func(resp *http.Response) (lost bool) {
		mu.Lock()
		defer mu.Unlock()
		request := resp.Request.Method + " " + resp.Request.URL.Path
		for _, f := range faults {
			if regexp.MustCompile(f.route).MatchString(request) {
				if f.seen++; f.seen == f.nth {
					lost = f.act(resp.Request.URL.Path)
				}
			}
		}
		if request == "POST /v1/transactions" {
			if group, err := direct().Commits(t.Context(), "invoicing", ""); err == nil && sum(group) == total {
				stdin.Close()
			}
		}
		return lost
	})

	cmd := driver(t, name, brocktest.BrokenNode(t), proxy)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	mu.Lock()
	stdin, err := cmd.StdinPipe()
	mu.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("driver: %v\n%s", err, &stderr)
	}
	mu.Lock()
	defer mu.Unlock()
	for _, f := range faults {
		if f.seen < f.nth {
			t.Errorf("only %d requests matched %s, so its fault never came", f.seen, f.route)
		}
	}
	checkOutput(t, string(out))
	checkStored(t, direct())
}

func sum(offsets []brock.CommittedOffset) (n int64) {
	for _, o := range offsets {
		n += o.Offset
	}
	return n
}

func checkOutput(t *testing.T, out string) {
	for _, line := range []string{"missing topic_not_found\n", "bytes 256\n"} {
		if !strings.Contains(out, line) {
			t.Errorf("the driver did not print %q", line)
		}
	}
	printed := func(pattern string) (seqs []int) {
		for _, m := range regexp.MustCompile("(?m)^"+pattern+"$").FindAllStringSubmatch(out, -1) {
			seq, _ := strconv.Atoi(m[1])
			seqs = append(seqs, seq)
		}
		return seqs
	}
	// The second follower starts at a page's edge, so it repeats less than a page.
	checkSequence(t, "follow", printed(`follow (\d+) 9007199254740993`), 99)
	checkSequence(t, "billing", printed(`billing (\d+)`), 0)
	checkSequence(t, "audit", printed(`audit (\d+)`), total)
}

// checkSequence wants every record, each key's first deliveries in order, and a bounded number of repeats.
func checkSequence(t *testing.T, what string, seqs []int, maxRepeats int) {
	t.Helper()
	var next [10]int
	distinct := 0
	for _, seq := range seqs {
		switch key, turn := seq%10, seq/10; {
		case turn == next[key]:
			next[key]++
			distinct++
		case turn > next[key]:
			t.Errorf("%s: %d came before %d", what, seq, next[key]*10+key)
			return
		}
	}
	if distinct != total || len(seqs)-distinct > maxRepeats {
		t.Errorf("%s: %d records and %d repeats, want %d and at most %d", what, distinct, len(seqs)-distinct, total, maxRepeats)
	}
}

func checkStored(t *testing.T, client *brock.Client) {
	var allBytes []byte
	for b := range 256 {
		allBytes = append(allBytes, byte(b))
	}
	for _, topic := range []string{"orders", "invoices"} {
		var seqs []int
		for r, err := range client.Follower(topic, brock.FollowOptions{UntilCaughtUp: true}).Records(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			if topic == "invoices" && r.Offset == 0 {
				if !slices.Equal(r.Key, allBytes) || !slices.Equal(r.Bytes, allBytes) {
					t.Errorf("the binary record is %s", r.AppendJSON(nil))
				}
				continue
			}
			var order struct{ Seq int }
			_ = json.Unmarshal(r.Value, &order) // A bad value fails the comparison below.
			want := fmt.Sprintf(`k%d {"seq":%d,"big":9007199254740993}`, order.Seq%10, order.Seq)
			if got := fmt.Sprintf("%s %s", r.Key, r.Value); got != want {
				t.Fatalf("%s holds %s, want %s", topic, got, want)
			}
			seqs = append(seqs, order.Seq)
		}
		checkSequence(t, topic, seqs, 0)
	}
	for _, name := range []string{"billing", "invoicing"} {
		if g, err := client.Group(t.Context(), name); err != nil || g.Lag != 0 || len(g.Members) != 0 {
			t.Errorf("group %s = %+v, %v; want no lag and no members", name, g, err)
		}
	}
}
