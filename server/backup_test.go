package server

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/server/api"
)

// recordsIn returns each partition's records as the API gives them, in order.
func recordsIn(s *site, topic string) (partitions [][]string, count int) {
	s.t.Helper()
	for p := range parsed[api.Topic](s.get("/v1/topics/" + topic).is(200)).Partitions {
		var lines []string
		for start, done := "from=earliest", false; !done; {
			page := s.get(fmt.Sprintf("/v1/topics/%s/partitions/%d/records?%s", topic, p, start), "Accept", "application/x-ndjson").is(200)
			lines = append(lines, strings.Fields(page.body)...)
			start, done = "offset="+page.header.Get("Brock-Next-Offset"), page.header.Get("Brock-Caught-Up") == "true"
		}
		partitions, count = append(partitions, lines), count+len(lines)
	}
	return partitions, count
}

func TestBackupUnderLoadRestores(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, open *site) {
		s := open.as(testAdminToken)
		topics := []string{"orders", "invoices", "audit"}
		for _, name := range topics {
			s.createTopic(name, `{"partitions":3,"retention_time":"30d"}`)
		}
		trimmed := s.createTopic("trimmed", `{}`)
		s.post(trimmed+"/records", `{"records":[{"value":0},{"value":1},{"value":2}]}`).is(200)
		s.do("DELETE", trimmed+"/partitions/0/records?before=2", "").is(200)
		secret := open.newToken("reader", "consume orders")

		// One worker produces orders. The other turns each into an invoice and an audit entry, in transactions.
		var produced, billed atomic.Int64
		var stop atomic.Bool
		var workers sync.WaitGroup
		halt := func() { stop.Store(true); workers.Wait() }
		defer halt()
		workers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				s.post("/v1/topics/orders/records", fmt.Sprintf(`{"key":"k%d","value":%d,"headers":{"h":"v"}}`, i, i)).is(200)
				produced.Add(1)
			}
		})
		workers.Go(func() {
			for cursor := "null"; !stop.Load(); {
				var poll struct {
					Records json.RawMessage
					Cursor  string
				}
				answer := s.post("/v1/groups/billing/members/w/poll", `{"topics":["orders"],"wait":"100ms","limit":5,"cursor":`+cursor+`}`).is(200)
				if err := json.Unmarshal([]byte(answer.body), &poll); err != nil {
					t.Error(err)
					return
				}
				cursor = `"` + poll.Cursor + `"`
				if n := bytes.Count(poll.Records, []byte(`"offset"`)); n > 0 {
					s.post("/v1/transactions", fmt.Sprintf(`{"produce":[{"topic":"invoices","records":%s},{"topic":"audit","records":%[1]s}],`+
						`"commit":{"group":"billing","cursor":%s}}`, poll.Records, cursor)).is(200)
					billed.Add(int64(n))
				}
			}
		})

		type backup struct {
			archive          string
			produced, billed int64
		}
		var backups []backup
		for i := range 3 {
			eventually(t, "the workers get on", func() bool { return billed.Load() >= int64(30*(i+1)) || t.Failed() })
			b := backup{produced: produced.Load(), billed: billed.Load()}
			b.archive = s.at(i % len(s.nodes)).get("/v1/backup").is(200).body
			backups = append(backups, b)
		}
		halt()
		oldCursor := parsed[api.TopicPage](s.get("/v1/topics/orders/records?limit=1").is(200)).Cursor

		for i, b := range backups {
			t.Run(fmt.Sprint("backup", i), func(t *testing.T) {
				dir := t.TempDir()
				if err := offline.Restore(dir, strings.NewReader(b.archive), io.Discard); err != nil {
					t.Fatal(err)
				}
				restored := startSite(t, 1, withAdminToken, func(_ *settings, n *cluster.Config) { n.DataDir = dir })
				r := restored.as(testAdminToken)
				// A backup may hold a transaction that was not yet in all its partitions. The restored node finishes it as it starts.
				eventually(t, "the transactions are whole", func() bool {
					var committed int64
					for _, p := range parsed[api.Group](r.get("/v1/groups/billing").is(200)).Partitions {
						committed += orZero(p.CommittedOffset)
					}
					_, invoices := recordsIn(r, "invoices")
					_, audit := recordsIn(r, "audit")
					return int64(invoices) == committed && int64(audit) == committed
				})
				counts := map[string]int64{}
				for _, topic := range topics {
					original, _ := recordsIn(s.in(t), topic)
					copied, count := recordsIn(r, topic)
					counts[topic] = int64(count)
					for p := range original {
						if !strings.HasPrefix(strings.Join(original[p], "\n"), strings.Join(copied[p], "\n")) {
							t.Errorf("%s/%d is not the start of the original", topic, p)
						}
					}
				}
				var committed int64
				for _, p := range parsed[api.Group](r.get("/v1/groups/billing").is(200)).Partitions {
					if committed += orZero(p.CommittedOffset); orZero(p.CommittedOffset) > p.LogEndOffset {
						t.Errorf("partition %d is committed past its end", p.Partition)
					}
				}
				if counts["orders"] < b.produced || committed < b.billed {
					t.Errorf("%d orders and %d commits are restored, of %d and %d acknowledged", counts["orders"], committed, b.produced, b.billed)
				}
				if counts["invoices"] != committed || counts["audit"] != committed {
					t.Errorf("a transaction is torn: %d records are committed, and the topics hold %v", committed, counts)
				}
				r.get("/v1/topics/orders").is(200, `"retention_time":"30d"`)
				r.get(trimmed+"/partitions/0").is(200, `"log_start_offset":2`)
				r.post(trimmed+"/records", `{"value":3}`).is(200, `"offset":3`)
				restored.as(secret).get("/v1/topics/orders/records?limit=1").is(200)
				restored.as(secret).get("/v1/topics/audit/records").fails(403, "forbidden")
				if stale := r.get("/v1/topics/orders/records?cursor=" + oldCursor); stale.status/100 != 4 {
					t.Errorf("a cursor from before the restore got %d", stale.status)
				}
			})
		}
		whole := backups[0].archive
		for _, cut := range []int{0, len(whole) / 2, len(whole) - 1} {
			if offline.Restore(t.TempDir(), strings.NewReader(whole[:cut]), io.Discard) == nil {
				t.Errorf("%d of %d bytes were restored without an error", cut, len(whole))
			}
		}
	}, withAdminToken)
}

func TestFailedBackupBreaksTheConnection(t *testing.T) {
	t.Parallel()
	open := startSite(t, 1, withAdminToken)
	s := open.as(testAdminToken)
	path := s.createTopic("large", `{}`)
	// More than the sockets can buffer, even compressed, so the backup is under way until the test reads on.
	noise := make([]byte, 1_000_000)
	for range 32 {
		rand.Read(noise)
		s.post(path+"/ingest", string(noise), "Content-Type", "application/octet-stream").is(200)
	}
	answer := open.as(open.newToken("nightly", "admin *")).open("GET", "/v1/backup", "")
	defer answer.Body.Close()
	second := s.open("GET", "/v1/backup", "")
	defer second.Body.Close()
	s.get("/v1/backup").fails(429, "overloaded", "already sending")

	s.do("DELETE", "/v1/tokens/nightly", "").is(204)
	if n, err := io.Copy(io.Discard, answer.Body); answer.StatusCode != 200 || err == nil {
		t.Errorf("the backup answered %d, and ended cleanly after %d bytes", answer.StatusCode, n)
	}
	if err := offline.Restore(t.TempDir(), second.Body, io.Discard); err != nil {
		t.Errorf("the other backup: %v", err)
	}
}
