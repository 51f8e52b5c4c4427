package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// onDisk reports whether any file of the directory holds text.
func (r *rig) onDisk(text string) (found bool) {
	r.awaitSeal()
	check(r.t, filepath.WalkDir(r.dir, func(path string, d fs.DirEntry, err error) error {
		found = found || err == nil && !d.IsDir() && bytes.Contains(written(path), []byte(text))
		return err
	}))
	return found
}

func (r *rig) sealedIDs() (ids []uint64) {
	for _, s := range r.sealedSegments() {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestDiskComesBackWithNoMoreWrites(t *testing.T) {
	for name, remove := range map[string]func(*rig){
		"expiry":             func(r *rig) { r.propose(r.log(2), EncodeTrim(r.log(2).ExpiredBefore(r.now.UnixMilli()+1))) },
		"drop":               func(r *rig) { check(r.t, r.Drop([]*Log{r.log(2)})) },
		"drop, then a crash": func(r *rig) { check(r.t, r.Drop([]*Log{r.log(2)})); r.opts.Dir = r.image(); r.reopen() },
	} {
		for _, segmentBytes := range []int64{MinSegmentBytes, DefaultSegmentBytes} {
			t.Run(fmt.Sprint(name, " ", segmentBytes), func(t *testing.T) {
				t.Parallel()
				opts := testOptions(t.TempDir())
				opts.SegmentBytes = segmentBytes
				r := openRig(t, opts)
				kept, bulk := r.create(1, Plain), r.create(2, Plain)
				for range 40 {
					r.fill(kept, 1, 1, 0)
					r.fill(bulk, 1, 20, 10_000)
				}
				before := r.Usage().DiskBytes
				remove(r)
				r.clean()
				if after := r.Usage(); before < 8_000_000 || after.DiskBytes > 500_000 || after.ReclaimedBytes < 7_000_000 {
					t.Fatalf("%d bytes before, then %+v", before, after)
				}
				r.opts.Dir = r.image()
				r.reopen()
				wantNumbered(t, r.log(1), 0, 40)
				if name == "expiry" {
					wantNumbered(t, r.log(2), 800, 800)
				}
			})
		}
	}
}

func TestRemovedRecordsLeaveTheDiskInTime(t *testing.T) {
	const secret = "<a secret>"
	for name, c := range map[string]struct {
		remove func(*rig, *Log)
		within time.Duration
	}{
		"trim":      {func(r *rig, l *Log) { r.propose(l, EncodeTrim(1)) }, MaxDeadAge},
		"drop":      {func(r *rig, l *Log) { check(r.t, r.Drop([]*Log{l})) }, MaxDeadAge},
		"tombstone": {func(r *rig, l *Log) { r.produce(l, []record.Record{{Key: []byte("k"), Kind: record.Tombstone}}) }, 2 * MaxDeadAge},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			kept, l := r.create(1, Plain), r.create(2, Compacted)
			// It is carried over a roll before it is applied, so two segments hold it.
			r.commit(Update{Log: l, Entries: []Entry{{Index: 2, Term: 1,
				Data: encodeBatch(0, 1, []record.Record{{Key: []byte("k"), Value: []byte(secret)}, {Key: []byte("other")}})}}})
			for range 2 {
				r.fill(kept, 6, 10, 10_000)
				r.seal()
				check(t, l.Apply(2, nil))
			}
			r.reopen()
			if r.pass(MaxDeadAge); !r.onDisk(secret) {
				t.Fatal("the record is not on disk to begin with")
			}
			c.remove(r, r.log(2))
			if r.pass(c.within); r.onDisk(secret) {
				t.Fatalf("the record is still on disk after %v", c.within)
			}
			wantNumbered(t, r.log(1), 0, 120)
		})
	}
}

func TestCompactorLeavesWhatAFollowerNeeds(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.fill(l, 10, 10, 0)
	r.propose(l, EncodeTrim(100))
	check(t, r.Clean(t.Context(), Cleaning{Now: r.now, Rules: map[*Log]Rule{l: {FloorLimit: 6}}}))
	if floor, _ := l.Span(); floor != 6 || r.onDisk(valueAt(49)) || !r.onDisk(valueAt(50)) {
		t.Fatalf("floor %d", floor)
	}
	compareEntries(t, l)
	if _, err := l.Entries(6, 7, 1); !errors.Is(err, ErrBelowFloor) {
		t.Fatalf("Entries at the floor: %v", err)
	}
}

func TestPassWorksOnlyOnWhatIsNew(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := r.create(1, Compacted)
	r.fill(l, 100, 100, 1000)
	r.pass(2 * MaxDeadAge)
	r.reopen()
	r.pass(MaxDeadAge)
	before := r.sealedIDs()

	r.produce(r.log(1), numbered(5000, 1, 0))
	r.pass(2 * MaxDeadAge)
	after := r.sealedIDs()
	gone := slices.DeleteFunc(slices.Clone(before), func(id uint64) bool { return slices.Contains(after, id) })
	if len(before) < 5 || len(gone) == 0 || len(gone) > 2 || r.onDisk(valueAt(5000)+".") {
		t.Fatalf("one new record turned segments %v into %v", before, after)
	}
	for _, s := range r.segments {
		if slices.Contains(before, s.ID) && s.EverRead() {
			t.Errorf("the records of segment %d were read", s.ID)
		}
	}
}

func TestLargeSegmentIsRewrittenForADeletionButNotForAnUpdate(t *testing.T) {
	t.Parallel()
	opts := testOptions(t.TempDir())
	opts.SegmentBytes = 8 << 20
	r := openRig(t, opts)
	l := r.create(1, Compacted)
	for _, value := range []string{"<first>", "<second>"} {
		r.produce(l, []record.Record{{Key: []byte("k"), Value: []byte(value)}})
		r.fill(l, 5, 10, 100_000)
		r.seal()
	}
	before := r.sealedIDs()
	if r.pass(3 * MaxDeadAge); !slices.Equal(r.sealedIDs(), before) {
		t.Fatalf("one update turned segments %v into %v", before, r.sealedIDs())
	}
	r.produce(l, []record.Record{{Key: []byte("k"), Kind: record.Tombstone}, {Key: []byte("k"), Value: []byte("<third>")}})
	if r.pass(2 * MaxDeadAge); r.onDisk("<first>") || r.onDisk("<second>") || !r.onDisk("<third>") {
		t.Fatal("the deleted records are still on disk, or the one after them is not")
	}
}

func TestTombstoneWaitsForTheRecordThatItDeletes(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Compacted)
	// The record's segment is large, so it would wait its turn; the tombstone's is due at once.
	r.fill(l, 1, 80, 10_000)
	r.seal()
	r.produce(l, []record.Record{{Key: []byte("key 3"), Kind: record.Tombstone}})
	r.now = r.now.Add(2 * tombstoneRetention)
	for _, want := range []string{"80 true", "0 false"} {
		r.clean()
		if at, found, err := l.Newest([]byte("key 3")); fmt.Sprint(at, found) != want || err != nil {
			t.Fatalf("Newest = %d, %v, %v; want %s", at, found, err, want)
		}
	}
}

func heapBytes() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestSealedKeysTakeNoHeap(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Compacted)
	heapAfter := func(keys int) int64 {
		r.fill(l, keys/10_000, 10_000, 0)
		r.seal()
		r.clean()
		if at, found, err := l.Newest([]byte("key 7")); at != 7 || !found {
			t.Fatalf("Newest = %d, %v, %v", at, found, err)
		}
		return heapBytes()
	}
	const more = 300_000
	if few, many := heapAfter(20_000), heapAfter(more); many-few > 4*more {
		t.Fatalf("%d more keys took %d bytes of heap", more, many-few)
	}
}

func TestReadersAndCopiesBesideTheCompactor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	kept, trimmed := r.create(1, Compacted), r.create(2, Plain)
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	repeat := func(work func() error) {
		others.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if err := work(); err != nil && !errors.Is(err, ErrExpired) && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	cleaning := r.cleaning()
	repeat(func() error { return r.Clean(ctx, cleaning) })
	for _, l := range []*Log{kept, trimmed} {
		repeat(func() error {
			start, end := l.Bounds()
			c, err := l.Read(start, end, 50, 1<<30)
			for i, got := range recordsOf(c) {
				if !sameRecord(got, numbered(start+record.Offset(i), 1, len(got.Value))[0]) {
					return fmt.Errorf("record %d after offset %d is %.20q", i, start, got.Value)
				}
			}
			_, _, newest := l.Newest([]byte("key 1"))
			_, _, receipt := l.FindReceipt(&Probe{}, 0)
			_, at := l.OffsetAt(int64(end))
			l.OverflowBefore(1000)
			return errors.Join(err, newest, receipt, at)
		})
	}
	for round := range 6 {
		x, want := must(kept.Export(0)), kept.State().End
		for range 40 {
			r.fill(kept, 1, 2, 100)
			r.fill(trimmed, 1, 5, 10_000)
			r.propose(trimmed, EncodeTrim(max(0, trimmed.State().End-33)))
		}
		// The export began before its segments were rewritten.
		copied := must(r.importFrom(x, nil).Install(nil, HardState{}))
		wantNumbered(t, copied, 0, want)
		check(t, r.Drop([]*Log{copied}))
		wantNumbered(t, kept, 0, record.Offset(80*(round+1)))
	}
}
