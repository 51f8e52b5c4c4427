package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/twin"
)

// inBubble runs a test whose engine, and so its scrub, has a clock that leaps whenever all are asleep.
func inBubble(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(threeSegments(t)) })
}

func (r *rig) scrubEvery(interval time.Duration) {
	r.opts.ScrubInterval = interval
	r.reopen()
}

func TestScrubFindsDamageThatNobodyReads(t *testing.T) {
	for name, harm := range map[string]func(r *rig, dir string){
		"value":         func(r *rig, _ string) { flipAt(r.t, r.dir, "*.vlog", valueAt(243)) },
		"table":         func(r *rig, _ string) { flipAt(r.t, r.dir, "*.sst", valueAt(313)) },
		"table's index": func(r *rig, dir string) { harms["flip late"](r.t.(*testing.T), filepath.Join(dir, "000001.sst"), 20) },
		"manifest":      func(r *rig, dir string) { flipByte(r.t, filepath.Join(dir, "MANIFEST"), 1) },
		"index summary": func(r *rig, dir string) { flipByte(r.t, filepath.Join(dir, index.FileName), 12) },
		"index body":    func(r *rig, dir string) { harms["flip late"](r.t.(*testing.T), filepath.Join(dir, index.FileName), 0) },
		"directory":     func(r *rig, dir string) { check(r.t, os.RemoveAll(dir)) },
		"active segment": func(r *rig, _ string) {
			r.fill(r.log(1), 1, 10, 200)
			flipAt(r.t, r.dir, "*.vlog", valueAt(603))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.fill(r.create(2, Plain), 1, 1, 0)
				r.scrubEvery(24 * time.Hour)
				time.Sleep(time.Minute)
				if s := r.ScrubStatus(); s.ReadBytes < 600*70 || s.Findings != 0 || r.log(1).Damaged() {
					r.t.Fatalf("after a pass over sound data: %+v", s)
				}
				harm(r, r.segments[1].Dir)
				time.Sleep(24 * time.Hour)
				if s := r.ScrubStatus(); s.Findings != 1 || s.Age > 2*time.Minute || !r.log(1).Damaged() || r.log(2).Damaged() {
					r.t.Fatalf("a day after the harm: %+v; damaged: %v and %v", s, r.log(1).Damaged(), r.log(2).Damaged())
				}
				r.reopen()
				time.Sleep(time.Minute)
				if !r.log(1).Damaged() {
					r.t.Fatal("a restart made it forget the damage")
				}
			})
		})
	}
}

func TestScrubGoesOnAcrossRestarts(t *testing.T) {
	inBubble(t, func(r *rig) {
		for range 6 {
			r.fill(r.log(1), 4, 1, 250<<10)
			r.seal()
		}
		flipAt(r.t, r.dir, "*.vlog", valueAt(623))
		r.opts.ScrubInterval = 24 * time.Hour
		// Each run is long enough for one of the large segments, and not for two.
		runs := 0
		for ; runs < 20 && !r.log(1).Damaged(); runs++ {
			r.reopen()
			time.Sleep([]time.Duration{2, 1}[min(runs, 1)]*maxScrubDelay + 300*time.Millisecond)
		}
		if runs != 6 {
			r.t.Fatalf("the damage in the sixth large segment took %d runs", runs)
		}
	})
}

func TestScrubLeavesReadersStoresOpen(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.opts.MaxOpenStores = 1
		r.scrubEvery(time.Hour)
		must(r.log(1).Read(0, 10, 10, 1<<20))
		hot := r.segments[0].Store()
		time.Sleep(time.Minute)
		if r.ScrubStatus().ReadBytes == 0 || hot == nil || r.segments[0].Store() != hot || r.segments[1].Store() != nil {
			r.t.Fatalf("after reading %d bytes, the open stores have changed", r.ScrubStatus().ReadBytes)
		}
	})
}

func TestScrubPassesOverWhatIsDead(t *testing.T) {
	inBubble(t, func(r *rig) {
		flipAt(r.t, r.dir, "*.vlog", valueAt(3))
		r.propose(r.log(1), EncodeTrim(10))
		check(r.t, (&compactor{Cleaning: r.cleaning(), engine: r.Engine}).raiseFloors())
		r.scrubEvery(time.Hour)
		time.Sleep(time.Minute)
		if s := r.ScrubStatus(); s.ReadBytes == 0 || s.Findings != 0 || r.log(1).Damaged() {
			r.t.Fatalf("%+v", s)
		}
	})
}

func TestScrubMendsTwinFiles(t *testing.T) {
	inBubble(t, func(r *rig) {
		for name := uint64(2); name <= 3; name++ {
			l := r.create(name, Internal)
			r.propose(l, []byte("change"))
			check(r.t, l.SaveCheckpoint(2, []byte("machine")))
		}
		r.scrubEvery(time.Hour)
		for _, l := range []*Log{r.log(2), r.log(3)} {
			must(l.Replay(func([]byte) error { return nil }, func(Entry) {}))
		}
		list, checkpoint := filepath.Join(r.dir, catalogue.FileName), r.log(2).checkpointPath()
		check(r.t, os.Truncate(list, 10))
		flipByte(r.t, checkpoint, 10)
		check(r.t, os.Truncate(r.log(3).checkpointPath(), 10))
		time.Sleep(time.Minute)
		for _, path := range []string{list, checkpoint} {
			if _, whole, err := twin.Read(path); !whole {
				r.t.Errorf("%s is not whole again: %v", path, err)
			}
		}
		if s := r.ScrubStatus(); s.Findings != 3 || r.log(2).Damaged() || !r.log(3).Damaged() {
			r.t.Fatalf("%+v; damaged: %v and %v", s, r.log(2).Damaged(), r.log(3).Damaged())
		}
	})
}

func TestScrubThatCannotReadIsOverdueAndBlamesNobody(t *testing.T) {
	inBubble(t, func(r *rig) {
		blocked, unblock := context.WithCancel(context.Background())
		defer unblock()
		r.opts.filesFree = func(count int) bool { return count < segment.FilesForRead || blocked.Err() != nil }
		r.scrubEvery(time.Hour)
		time.Sleep(150 * time.Minute)
		if s := r.ScrubStatus(); !s.Overdue || s.Findings != 0 || r.log(1).Damaged() {
			r.t.Fatalf("while no store can be opened: %+v", s)
		}
		unblock()
		time.Sleep(time.Hour)
		if s := r.ScrubStatus(); s.Overdue {
			r.t.Fatalf("an hour later: %+v", s)
		}
	})
}

func TestDamagedIndexIsNoLongerUsed(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.scrubEvery(time.Hour)
		wantNumbered(r.t, r.log(1), 0, 600)
		harms["flip late"](r.t.(*testing.T), filepath.Join(r.segments[0].Dir, index.FileName), 0)
		time.Sleep(time.Minute)
		if _, _, err := r.log(1).FindReceipt(&Probe{Key: Hash{3}}, 0); !errors.Is(err, ErrCorrupt) {
			r.t.Fatalf("FindReceipt: %v", err)
		}
	})
}

func TestPace(t *testing.T) {
	for _, c := range []struct {
		name         string
		total        int64
		worked, want time.Duration
	}{
		{"a small store is read at the lowest rate", 1 << 20, time.Millisecond, 249 * time.Millisecond},
		{"a large one in time for the deadline", 3600 * 10 << 20, time.Millisecond, 99 * time.Millisecond},
		{"but for no more than a twentieth of the time", 1 << 50, 10 * time.Millisecond, 190 * time.Millisecond},
		{"and a stall is not multiplied", 1 << 50, time.Minute, maxRest},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pacer
			p.finishBy(time.Now().Add(time.Hour), c.total)
			p.count(1 << 20)
			if got := p.restAfter(c.worked).Round(time.Millisecond); got != c.want {
				t.Errorf("%s: a rest of %v, want %v", c.name, got, c.want)
			}
		})
	}
}
