package engine

import (
	"errors"
	"sync/atomic"
	"testing"
)

// addCopy takes all of l's pages, and leaves the import unfinished.
func addCopy(t *testing.T, p *Importer, l *Log) *Import {
	t.Helper()
	x := must(l.Export(0))
	defer x.Close()
	m := p.Import(x.State, nil)
	for page := must(x.Next()); len(page) > 0; page = must(x.Next()) {
		check(t, m.Add(page))
	}
	return m
}

func TestSmallImportsShareOneSegment(t *testing.T) {
	const logs, aborted = 50, 20
	from, to := newRig(t), newRig(t)
	p := to.NewImporter()
	for name := uint64(1); name <= logs; name++ {
		l := from.create(name, Plain)
		from.fill(l, 2, 5, 100)
		if m := addCopy(t, p, l); name == aborted {
			m.Abort()
		}
	}
	check(t, p.InstallAll())
	p.Abort()
	if sealed := len(to.sealedSegments()); sealed != 1 {
		t.Fatalf("%d logs took %d segments", logs, sealed)
	}
	crashed := openRig(t, testOptions(to.image()))
	for _, r := range []*rig{to, crashed} {
		r.clean()
		if len(r.Logs()) != logs-1 || r.log(aborted) != nil {
			t.Fatalf("there are %d logs", len(r.Logs()))
		}
		for _, l := range r.Logs() {
			wantNumbered(t, l, 0, 10)
		}
		r.wantSound()
	}
}

func TestFailedSegmentFailsEveryImportInIt(t *testing.T) {
	var starved atomic.Bool
	opts := testOptions(t.TempDir())
	opts.filesFree = func(int) bool { return !starved.Load() }
	from, to := newRig(t), openRig(t, opts)
	l := from.create(1, Plain)
	from.fill(l, 2, 5, 100)
	p := to.NewImporter()
	defer p.Abort()
	first, second := addCopy(t, p, l), addCopy(t, p, l)
	starved.Store(true)
	firstErr := first.Finish()
	starved.Store(false)
	if err := second.Finish(); !errors.Is(firstErr, ErrUnavailable) || !errors.Is(err, ErrUnavailable) {
		t.Fatalf("the two Finish calls gave %v and %v", firstErr, err)
	}
}
