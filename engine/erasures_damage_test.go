package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/internal/record"
)

func TestReadByKeyHidesErasedRecordsBesideAnUnreadableEntry(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Indexed)
	r.produce(l, []record.Record{ofKey("ada", secretText)})
	r.fill(l, 2, 1, 0)
	r.erase(l, "ada", HeaderMatch{})
	r.opts.Dir = r.image()
	flipAt(t, r.opts.Dir, journal.FileName, valueAt(1))
	r.reopen()
	next, err := r.log(1).Scan(0, 1, []byte("ada"), func(run record.Run) bool {
		t.Errorf("the scan shows %q", run.Data)
		return true
	})
	if next != 1 || err != nil {
		t.Fatalf("the scan reached %d: %v", next, err)
	}
}

func TestErasureOutlivesTheLossOfItsSegmentsIndex(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.produce(l, []record.Record{ofKey("ada", secretText), ofKey("bob", "kept")})
	r.seal()
	r.erase(l, "ada", HeaderMatch{})
	holder := r.writer.active.Dir
	r.close()
	check(t, os.Remove(filepath.Join(holder, index.FileName)))
	r.open()
	r.propose(r.log(1), nil) // as a new leader does
	r.clean()
	// A recovery repairs with no report, and so rebuilds no index.
	check(t, r.Repair(Report{}))
	r.repair()
	wantOffsets(t, r.log(1), 1)
}
