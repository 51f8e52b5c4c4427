package groups_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

func TestCommitsAndMembersOutliveAKill(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		s.createTopic("orders", 2)
		s.fill("orders", 2, 0, 10)
		a := &consumer{site: s, name: "a"}
		a.poll(object{"limit": 4})
		a.poll(object{"limit": 4, "commit": true})
		for _, node := range s.nodes {
			node.Restart()
		}
		if got := s.committed(); got != 4 {
			t.Fatalf("%d records are committed, want 4", got)
		}
		if got := a.poll(object{"commit": true}); len(got.Records) != 2 || len(got.Assignment) != 2 {
			t.Fatalf("the cursor from before the kill got %+v, want the last 2 records", got)
		}
		if got := (&consumer{site: s, name: "a"}).poll(object{}); len(got.Records) != 2 || s.committed() != 8 {
			t.Fatalf("a fresh start got %+v, want the 2 uncommitted records", got)
		}
	})
}

func TestPipelineIsExactlyOnceAcrossKills(t *testing.T) {
	const inputs, kills = 240, 3
	onOneAndThree(t, func(t *testing.T, s *site) {
		s.createTopic("orders", 6)
		s.createTopic("invoices", 3)
		s.createTopic("receipts", 2)
		var answered atomic.Int64
		var stop atomic.Bool
		var workers sync.WaitGroup
		defer workers.Wait()
		defer stop.Store(true)
		for _, name := range []string{"a", "b", "c"} {
			workers.Go(func() {
				for c := (&consumer{site: s, name: name}); !stop.Load() && !t.Failed(); {
					answered.Add(c.relay("invoices", "receipts"))
				}
			})
		}
		// Each kill comes just after a round of work has begun, with transactions under way.
		for round := range kills {
			before := answered.Load()
			s.fill("orders", 6, round*inputs/kills, inputs/kills)
			eventually(t, "the pipeline runs", func() bool { return answered.Load() >= before+20 })
			s.nodes[round%len(s.nodes)].Restart()
		}
		eventually(t, "every input is committed", func() bool { return s.committed() == inputs })
		for _, topic := range []string{"invoices", "receipts"} {
			var got answer
			eventually(t, "every output is stored", func() bool {
				got = s.must("GET", "/v1/topics/"+topic+"/records?limit=100000", nil)
				return len(got.Records) >= inputs
			})
			seen := map[int]bool{}
			for _, r := range got.Records {
				seen[r.Value] = true
			}
			if len(got.Records) != inputs || len(seen) != inputs {
				t.Errorf("%s holds %d records of %d inputs, want each of %d once", topic, len(got.Records), len(seen), inputs)
			}
		}
	})
}

// relay copies one poll to each of the topics in a transaction, and returns how many records it had.
func (c *consumer) relay(topics ...string) int64 {
	polled := c.poll(object{"limit": 3, "wait": "100ms"})
	if len(polled.Records) == 0 {
		return 0
	}
	var records, produce []object
	for _, r := range polled.Records {
		records = append(records, object{"key": fmt.Sprint(r.Value), "value": r.Value})
	}
	for _, topic := range topics {
		produce = append(produce, object{"topic": topic, "records": records})
	}
	// Nobody expires or is late, so nothing may be fenced.
	got := c.send("POST", "/v1/transactions", object{"produce": produce, "commit": object{"group": "g", "cursor": c.cursor}})
	if got.Code != "" && got.Code != "already_committed" {
		c.t.Errorf("a transaction got %s: %s", got.Code, got.Detail)
	}
	return int64(len(records))
}

func TestCommitsDoNotFillTheDisk(t *testing.T) {
	t.Parallel()
	const partitions, commits, metadataBytes = 32, 96, 4096
	const written = partitions * commits * metadataBytes
	dir := filepath.Join(t.TempDir(), "data")
	s := &site{t: t, nodes: []*brocktest.Server{brocktest.StartOn(t, dir, "BROCK_SEGMENT_BYTES=1048576", "BROCK_CLEANUP_INTERVAL=100ms")}}
	s.createTopic("orders", partitions)
	var metadata string
	for i := range commits {
		metadata = fmt.Sprintf("%04d", i) + strings.Repeat("x", metadataBytes-4)
		offsets := make([]object, partitions)
		for p := range offsets {
			offsets[p] = object{"topic": "orders", "partition": p, "offset": 0, "metadata": metadata}
		}
		s.must("POST", "/v1/groups/g/commits", object{"offsets": offsets})
	}
	eventually(t, "old commits are off the disk", func() bool { return sealedBytes(dir) < written/3 })
	s.nodes[0].Restart()
	if got := s.must("GET", "/v1/groups/g/commits", nil).Offsets; len(got) != partitions || got[0].Metadata != metadata {
		t.Errorf("%d commits are left, and not all are the newest", len(got))
	}
}

// sealedBytes adds up the files under dir, but for those that are made at a fixed size: the ballast, and those of open stores.
func sealedBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "ballast" {
			return nil // The compactor removes files meanwhile.
		}
		if open, _ := filepath.Glob(filepath.Join(path, "*.mem")); len(open) > 0 {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && entry.Name() != "DISCARD" {
			total += info.Size()
		}
		return nil
	})
	return total
}
