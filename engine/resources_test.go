package engine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// exhaustDescriptors leaves the process that many free, until the function that it returns is called.
// A test that uses it must not be parallel.
func exhaustDescriptors(t *testing.T, leave int) (restore func()) {
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	low := old
	low.Cur = min(old.Cur, 512)
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &low))
	var taken []int
	for {
		fd, err := syscall.Dup(0)
		if err != nil {
			break
		}
		taken = append(taken, fd)
	}
	giveBack := func(count int) {
		for _, fd := range taken[:count] {
			check(t, syscall.Close(fd))
		}
		taken = taken[count:]
	}
	giveBack(leave)
	restore = func() {
		giveBack(len(taken))
		check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old))
	}
	t.Cleanup(restore)
	return restore
}

func TestFreeDescriptorsAreCountedExactly(t *testing.T) {
	exhaustDescriptors(t, 7)
	if !disk.DescriptorsFree(7) || disk.DescriptorsFree(8) {
		t.Fatalf("with 7 free: 7 %v, 8 %v", disk.DescriptorsFree(7), disk.DescriptorsFree(8))
	}
}

func TestLackOfDescriptorsIsNeitherDamageNorTheEnd(t *testing.T) {
	for _, free := range []int{0, 1, 2, 5, 15, 16, 17, 20, 30, 41, 45, 60} {
		t.Run(fmt.Sprint(free), func(t *testing.T) {
			r := newRig(t)
			threeLogs(r)
			r.reopen()
			extra := r.create(4, Plain)
			restore := exhaustDescriptors(t, free)
			try := func(what string, err error) {
				t.Helper()
				if (err != nil && !errors.Is(err, ErrUnavailable)) || errors.Is(err, ErrCorrupt) || r.Err() != nil {
					t.Fatalf("%s: %v; the engine's failure is %v", what, err, r.Err())
				}
			}
			_, err := r.log(1).Read(0, 32, 100, 1<<20)
			if try("read", err); (free == 0 && err == nil) || (free == 60 && err != nil) {
				t.Fatalf("a read with %d descriptors free: %v", free, err)
			}
			_, err = r.log(1).Entries(2, 4, 1<<20)
			try("entries", err)
			_, _, err = r.log(3).Newest([]byte("a"))
			try("newest", err)
			for range 6 {
				s := extra.State()
				_, err := r.Commit([]Update{{Log: extra, Entries: batches(s.Last+1, 1, s.End, 1, 300<<10)}})
				if try("commit", err); err == nil {
					check(t, extra.Apply(s.Last+1, nil))
				}
			}
			try("roll", r.writer.rollAndSeal())
			try("catalogue", r.SetIdentity([]byte(`1`)))
			r.now = r.now.Add(2 * tombstoneRetention)
			try("clean", r.Clean(t.Context(), r.cleaning()))
			restore()

			end := extra.State().End
			r.clean()
			wantThreeLogs(t, r, false)
			r.reopen()
			wantThreeLogs(t, r, false)
			wantNumbered(t, r.log(4), 0, end)
		})
	}
}

func TestSealWaitsForDescriptors(t *testing.T) {
	for _, after := range []string{"catalogue written", "store closed", "index written"} {
		for _, ending := range []string{"freed", "closed"} {
			t.Run(after+" "+ending, func(t *testing.T) {
				var armed atomic.Bool
				restores := make(chan func(), 1)
				opts := testOptions(t.TempDir())
				opts.onStep = func(name string) {
					if name == after && armed.Swap(false) {
						restores <- exhaustDescriptors(t, 0)
					}
				}
				r := openRig(t, opts)
				r.fill(r.create(1, Plain), 3, 10, 200)
				armed.Store(true)
				if err := r.writer.rollAndSeal(); !errors.Is(err, ErrUnavailable) || r.Err() != nil {
					t.Fatalf("rollNow = %v, Err = %v", err, r.Err())
				}
				if ending == "closed" {
					r.close()
				}
				(<-restores)()
				if ending == "closed" {
					r.open()
					r.catchUp()
				}
				r.awaitSeal()
				r.fill(r.log(1), 1, 10, 200)
				if r.segments[0].Phase != catalogue.Sealed {
					t.Fatalf("the segment is %s", r.segments[0].Phase)
				}
				wantNumbered(t, r.log(1), 0, 40)
				r.wantSound()
			})
		}
	}
}

func TestForbiddenFileIsNotDamage(t *testing.T) {
	if err := fault.Classify(&os.PathError{Op: "open", Path: "MANIFEST", Err: syscall.EACCES}); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("classify = %v", err)
	}
	if os.Geteuid() == 0 {
		t.Skip("nothing is forbidden to root")
	}
	for _, name := range []string{"MANIFEST", "000001.vlog", "000001.sst", index.FileName, "."} {
		r := threeSegments(t)
		r.reopen()
		path := filepath.Join(r.segments[0].Dir, name)
		check(t, os.Chmod(path, 0))
		_, err := r.log(1).Entries(2, 4, 1<<20)
		check(t, os.Chmod(path, 0o700))
		if !errors.Is(err, ErrUnavailable) || errors.Is(err, ErrCorrupt) {
			t.Fatalf("without %s: %v", name, err)
		}
		wantNumbered(t, r.log(1), 0, 600)
		r.wantSound()
	}
}

func TestLargestEntryIsStoredAndALargerOneRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := r.create(1, Internal)
	data := bytes.Repeat([]byte{7}, MaxEntryBytes+1)
	small := Entry{Index: 2, Term: 1, Data: data[:2000]}
	_, err := r.Commit([]Update{{Log: l, Entries: []Entry{small, {Index: 3, Term: 1, Data: data}}}})
	if !errors.Is(err, ErrTooLarge) || r.Err() != nil || l.State().Last != 1 {
		t.Fatalf("Commit = %v, Err = %v, last %d", err, r.Err(), l.State().Last)
	}
	r.commit(Update{Log: l, Entries: []Entry{small, {Index: 3, Term: 1, Data: data[1:]}}})
	check(t, l.Apply(3, nil))
	if got := must(l.Entries(3, 4, 0))[0].Data; !bytes.Equal(got, data[1:]) {
		t.Fatalf("it came back as %d bytes", len(got))
	}
}

// A value log that outgrows its mapping is remapped under its readers.
func TestHugeCommitIsSplitAndLeavesEachLogWhole(t *testing.T) {
	t.Parallel()
	const entries, valueBytes = 9, 4 << 20
	var lasts []string
	var r *rig
	opts := testOptions(t.TempDir())
	opts.onStep = func(name string) {
		if r == nil || name != "transaction written" {
			return
		}
		// What a crash would find: each log's state, and every entry up to its last.
		var last []Index
		check(t, r.writer.active.Store().ScanStates(func(item store.Item) error {
			return item.Read(func(body []byte) error {
				s := must(parseState(body))
				if last = append(last, s.Last); s.Commit > s.Last {
					t.Errorf("commit %d is past the last entry, %d", s.Commit, s.Last)
				}
				if s.Last == 1 {
					return nil
				}
				return r.writer.active.Store().Entry(item.Log, s.Last, func(Entry) error { return nil })
			})
		}))
		lasts = append(lasts, fmt.Sprint(last))
	}
	opened := openRig(t, opts)
	a, b := opened.create(1, Plain), opened.create(2, Plain)
	r = opened
	all, hard := batches(2, 1, 0, entries, valueBytes), &HardState{Term: 1, Commit: entries + 1}
	r.commit(Update{Log: a, Entries: all, HardState: hard}, Update{Log: b, Entries: all, HardState: hard})
	r = nil
	if got, want := strings.Join(lasts, ""), "[4 1][7 1][10 1][10 4][10 7][10 10]"; got != want {
		t.Fatalf("the transactions ended at %s, want %s", got, want)
	}
	for _, path := range must(filepath.Glob(filepath.Join(opened.writer.active.Dir, "*.vlog"))) {
		if size := must(os.Stat(path)).Size(); size > 2*store.ValueLogBytes {
			t.Errorf("%s grew to %d bytes", path, size)
		}
	}
	opened.catchUp()
	wantNumbered(t, b, 0, 2*entries)
	check(t, opened.Drop(opened.Logs()))
}

type panickingKeeper struct{}

func (panickingKeeper) Keep(data []byte) []byte { return data[:cap(data)+1] }

func TestOwnPanicInAReadIsNotDamage(t *testing.T) {
	r := threeSegments(t)
	for _, from := range []record.Offset{0, 10, 400, 410} {
		func() {
			defer func() {
				if p := recover(); !strings.Contains(fmt.Sprint(p), "out of range") {
					t.Errorf("the panic at offset %d came out as %v", from, p)
				}
			}()
			_, _ = r.log(1).ReadInto(panickingKeeper{}, from, 600, 10, 1<<20)
		}()
	}
	if r.segments[0].Shared() {
		t.Error("the reads still retain the segment")
	}
	wantNumbered(t, r.log(1), 0, 600)
	r.wantSound()
}

func TestNewerEntryIsNotDamage(t *testing.T) {
	flagged := encodeBatch(0, 1, numbered(0, 1, 0))
	flagged[1] = 0x40
	for _, data := range [][]byte{{200, 1}, flagged} {
		r := newRig(t)
		l := r.create(1, Plain)
		r.commit(Update{Log: l, Entries: []Entry{{Index: 2, Term: 1, Data: data}}})
		if err := l.Apply(2, nil); !errors.Is(err, problem.ErrNewerFormat) || errors.Is(err, ErrCorrupt) || l.Damaged() {
			t.Fatalf("Apply = %v, damaged %v", err, l.Damaged())
		}
	}
}

func TestLargeUnappliedTailCausesNoRolls(t *testing.T) {
	r := newRig(t)
	stuck, other := r.create(1, Plain), r.create(2, Plain)
	r.commit(Update{Log: stuck, Entries: batches(2, 1, 0, 3, MinSegmentBytes/2)})
	first := r.writer.active
	for range 20 {
		r.fill(other, 1, 1, 10)
		r.now = r.now.Add(MaxDeadAge)
		r.clean()
	}
	if r.writer.active != first {
		t.Fatalf("segment %d is active, after %d", r.writer.active.ID, first.ID)
	}
	check(t, stuck.Apply(4, nil))
	r.fill(other, 1, 1, 10)
	if r.writer.active == first || r.writer.tailBytes != 0 {
		t.Fatalf("once the tail is applied: segment %d is active, and %d bytes count as unapplied", r.writer.active.ID, r.writer.tailBytes)
	}
}
