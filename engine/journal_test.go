package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/segment"
)

func journalsIn(dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, segment.DirName, "*", journal.FileName)))
}

// flipHead damages the head of the journal's frame that holds text.
func flipHead(t testing.TB, dir, text string) {
	t.Helper()
	for _, path := range journalsIn(dir) {
		file := written(path)
		if at := bytes.Index(file, []byte(text)); at >= 0 {
			tag := file[:8]
			flipByte(t, path, int64(bytes.LastIndex(file[:at], tag)))
			return
		}
	}
	t.Fatalf("no journal holds %q", text)
}

// loseUnsynced takes from a crash's image all that a power cut may: the commit mark, and each unsealed store.
func loseUnsynced(t testing.TB, dir string) {
	check(t, os.RemoveAll(filepath.Join(dir, catalogue.MarkName)))
	c, _, err := catalogue.NewFile(dir, nil).Load(dir)
	check(t, err)
	pool := segment.NewPool(segment.Config{Dir: filepath.Join(dir, segment.DirName)})
	for _, listing := range c.Segments {
		for _, path := range must(filepath.Glob(filepath.Join(pool.Listed(listing).Dir, "*"))) {
			if !listing.IsSealed() && filepath.Base(path) != journal.FileName {
				check(t, os.Truncate(path, 10))
			}
		}
	}
}

func TestLastFrameIsTornUnlessTheMarkHasReachedIt(t *testing.T) {
	r := threeSegments(t)
	markBefore := must(os.ReadFile(filepath.Join(r.dir, catalogue.MarkName)))
	progress := r.Progress()
	r.fill(r.log(1), 1, 10, 200)
	torn, damaged := r.image(), r.image()
	flipAt(t, torn, journal.FileName, valueAt(605))
	flipAt(t, damaged, journal.FileName, valueAt(605))
	check(t, os.WriteFile(filepath.Join(torn, catalogue.MarkName), markBefore, 0o600))

	r.opts.Dir = torn
	r.reopen()
	wantNumbered(t, r.log(1), 0, 600)
	r.wantSound()
	if r.ProgressAtOpen() != progress || r.Progress() <= progress {
		t.Errorf("progress went from %x to %x at the start, and %x after it", progress, r.ProgressAtOpen(), r.Progress())
	}

	r.opts.Dir = damaged
	r.reopen()
	if s := r.log(1).State(); !s.Lost || r.Loss() == "" {
		t.Fatalf("state %+v, loss %q", s, r.Loss())
	}
	r.repair()
	if end := r.log(1).State().End; end != 610 {
		t.Fatalf("the log goes on at %d", end)
	}
}

func TestDamagedJournalShowsItsLossWithoutTheMark(t *testing.T) {
	r := threeSegments(t)
	r.opts.Dir = r.image()
	loseUnsynced(t, r.opts.Dir)
	flipHead(t, r.opts.Dir, valueAt(553))
	r.reopen()
	if !strings.Contains(r.Loss(), "the last 5 of") {
		t.Fatalf("loss %q", r.Loss())
	}
	r.repair()
	if end := r.log(1).State().End; end != 600 {
		t.Fatalf("the log goes on at %d", end)
	}
}

func TestReplacedEntryDoesNotComeBackFromADamagedJournal(t *testing.T) {
	steps, images := crashImages(t, func(r *rig) {
		l := r.create(1, Plain)
		r.fill(l, 1, 2, 0)
		r.commit(Update{Log: l, Entries: batches(3, 1, 2, 1, 0)})
		r.commit(Update{Log: l, Entries: batches(3, 2, 2, 1, 40), HardState: &HardState{Term: 2}})
		check(t, l.Apply(3, nil))
	}, (*rig).seal)
	image := images[slices.Index(steps, "store closed")]
	flipHead(t, image, valueAt(2)+"...")
	r := openRig(t, testOptions(image))
	records, damage := readAll(t, r.log(1))
	if len(records) != 2 || len(damage) != 1 || damage[0].From != 2 || damage[0].To != 4 || !r.log(1).Damaged() {
		t.Fatalf("%d records and damage %v", len(records), damage)
	}
}

func TestSealedSegmentKeepsNoJournal(t *testing.T) {
	_, images := crashImages(t, threeLogs, (*rig).seal)
	// The last step was to call the segment sealed, and its journal was still there.
	r := openRig(t, testOptions(images[len(images)-1]))
	if found := journalsIn(r.dir); len(found) != 1 || filepath.Dir(found[0]) != r.writer.active.Dir {
		t.Fatalf("the journals are %v", found)
	}
}

func TestManySmallFramesAreRebuiltInOrder(t *testing.T) {
	r := newRig(t)
	r.opts.SegmentBytes = DefaultSegmentBytes
	r.reopen()
	l := r.create(1, Plain)
	r.fill(l, 1200, 1, 800)
	last := l.State().Last
	r.commit(Update{Log: l, Entries: batches(last+1, 1, 1200, 3, 10)})
	r.commit(Update{Log: l, Entries: batches(last+1, 2, 1200, 1, 20), HardState: &HardState{Term: 2}})
	progress := r.Progress()
	r.opts.Dir = r.image()
	loseUnsynced(t, r.opts.Dir)
	r.reopen()
	wantNumbered(t, r.log(1), 0, 1202)
	if term := must(r.log(1).Term(last + 1)); term != 2 || r.ProgressAtOpen() != progress {
		t.Fatalf("the replaced entry has term %d, and progress went from %x to %x", term, progress, r.ProgressAtOpen())
	}
}

func TestApplyGoesOnDuringAnotherGoroutinesCommit(t *testing.T) {
	var duringSync atomic.Pointer[func()]
	opts := testOptions(t.TempDir())
	opts.onStep = func(name string) {
		if name != "transaction written" {
			return
		}
		if run := duringSync.Swap(nil); run != nil {
			(*run)()
		}
	}
	r := openRig(t, opts)
	l := r.create(1, Plain)
	r.fill(l, 1, 2, 0)
	r.commit(Update{Log: l, Entries: batches(3, 1, 2, 1, 0)})
	duringSync.Store(new(func() { check(t, l.Apply(3, nil)) }))
	check(t, l.RaiseStart(1))
	wantNumbered(t, l, 1, 4)
	if l.saved.Applied != 2 {
		t.Fatalf("the state on disk is taken to have applied %d", l.saved.Applied)
	}
	r.opts.Dir = r.image()
	r.reopen()
	wantNumbered(t, r.log(1), 1, 4)
}
