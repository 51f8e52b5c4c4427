package engine

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brocklog/brock/engine/internal/disk"
)

var smallDisk = flag.String("small-disk", "", "an otherwise unused file system of 128 MiB, to fill in place of a simulated one")

// fillableDisk is a small file system that something else can fill.
type fillableDisk struct {
	t    *testing.T
	root string
	opts Options
}

func newDisk(t *testing.T) *fillableDisk {
	d := &fillableDisk{t: t, root: t.TempDir()}
	if *smallDisk != "" {
		d.root = must(os.MkdirTemp(*smallDisk, ""))
		t.Cleanup(func() { os.RemoveAll(d.root) })
	}
	d.opts = testOptions(filepath.Join(d.root, "data"))
	d.opts.MinFreeBytes = 40 << 20
	if *smallDisk == "" {
		d.opts.freeBytes = func() int64 { return max(0, 128<<20-disk.AllocatedBytes(d.root)) }
	}
	return d
}

// fillUp leaves no byte free.
func (d *fillableDisk) fillUp() {
	f := must(os.CreateTemp(d.root, "other"))
	defer f.Close()
	check(d.t, disk.Allocate(f, disk.NewSpace(d.root, 0, d.opts.freeBytes).Free()))
}

func (d *fillableDisk) clear() {
	for _, path := range must(filepath.Glob(filepath.Join(d.root, "other*"))) {
		check(d.t, os.Remove(path))
	}
}

func (d *fillableDisk) hasBallast() bool {
	return disk.AllocatedBytes(filepath.Join(d.opts.Dir, disk.BallastName)) >= disk.MinBallastBytes
}

func TestDeletesGoOnBelowTheFloorAndMakeRoom(t *testing.T) {
	d := newDisk(t)
	r := openRig(t, d.opts)
	kept, bulk := r.create(1, Plain), r.create(2, Plain)
	for r.HasRoom(1 << 20) {
		r.fill(kept, 1, 1, 0)
		r.fill(bulk, 1, 10, 100_000)
	}
	if !r.HasReserve() || !d.hasBallast() || bulk.SizeBytes() < 40<<20 {
		t.Fatalf("at the floor: %d bytes stored, %+v", bulk.SizeBytes(), r.Usage())
	}
	end := kept.State().End
	r.awaitSeal()
	d.fillUp()
	wantNumbered(t, kept, 0, end)
	r.propose(bulk, EncodeTrim(bulk.State().End))
	if d.hasBallast() || r.HasRoom(0) {
		t.Fatalf("on a full disk: %+v", r.Usage())
	}
	r.clean()
	if !r.HasRoom(1 << 20) {
		t.Fatalf("after the trim: %+v", r.Usage())
	}
	d.clear()
	r.clean()
	if !d.hasBallast() {
		t.Fatal("the ballast did not come back")
	}
	wantNumbered(t, kept, 0, end)
}

func TestFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	d := newDisk(t)
	r := openRig(t, d.opts)
	l := r.create(1, Plain)
	r.fill(l, 1, 2, 0)
	d.fillUp()
	if _, err := r.Commit([]Update{{Log: l, Entries: batches(3, 1, 2, 1, 15<<20)}}); !errors.Is(err, ErrDiskFull) || !d.hasBallast() {
		t.Fatalf("a write larger than the ballast: %v; ballast kept: %v", err, d.hasBallast())
	}
	r.fill(l, 1, 2, 0)
	d.fillUp()
	if _, err := r.Commit([]Update{{Log: l, Entries: batches(4, 1, 4, 1, 0)}}); !errors.Is(err, ErrDiskFull) || r.Err() != nil {
		t.Fatalf("Commit = %v, Err = %v", err, r.Err())
	}
	if err := r.Clean(t.Context(), r.cleaning()); err != nil && !errors.Is(err, ErrDiskFull) {
		t.Fatal(err)
	}
	wantNumbered(t, l, 0, 4)
	d.clear()
	r.fill(l, 1, 2, 0)

	d.fillUp()
	r.close()
	if _, err := Open(d.opts); !errors.Is(err, ErrDiskFull) || !strings.Contains(err.Error(), "free 30 MiB") {
		t.Fatalf("a start with no room and no ballast: %v", err)
	}
	d.clear()
	r.reopen()
	wantNumbered(t, r.log(1), 0, 6)
	r.wantSound()
}

func TestStartOnAFullDisk(t *testing.T) {
	d := newDisk(t)
	r := openRig(t, d.opts)
	r.fill(r.create(1, Plain), 50, 10, 50)
	_ = r.fail(os.ErrClosed) // so that Close leaves the sealing to the next start
	r.close()
	d.fillUp()
	for range 3 {
		r.reopen()
		wantNumbered(t, r.log(1), 0, 500)
	}
	check(t, r.Drop(r.Logs()))
	r.clean()
}

func TestDeadSegmentsGoWithNoByteFree(t *testing.T) {
	d := newDisk(t)
	var crashed string
	d.opts.onStep = func(name string) {
		if name == "values discarded" {
			crashed = copyDir(t, d.opts.Dir)
		}
	}
	r := openRig(t, d.opts)
	kept, dropped := r.create(1, Plain), r.create(2, Plain)
	r.fill(dropped, 1, 12, 1<<20)
	r.seal()
	r.fill(kept, 1, 2, 0)
	check(t, r.Drop([]*Log{dropped}))
	r.awaitSeal()
	check(t, os.Remove(filepath.Join(r.dir, disk.BallastName)))
	d.fillUp()
	if err := r.Clean(t.Context(), Cleaning{Now: r.now}); (err != nil && !errors.Is(err, ErrDiskFull)) || r.Err() != nil {
		t.Fatalf("Clean = %v, Err = %v", err, r.Err())
	}
	r.fill(kept, 1, 2, 0)
	wantNumbered(t, kept, 0, 4)

	after := openRig(t, testOptions(crashed))
	after.catchUp()
	after.wantSound()
	after.clean()
	wantNumbered(t, after.log(1), 0, 2)
}

func TestBallastHoldsRealBlocks(t *testing.T) {
	d := newDisk(t)
	r := openRig(t, d.opts)
	path := filepath.Join(r.dir, disk.BallastName)
	check(t, errors.Join(os.Truncate(path, 0), os.Truncate(path, disk.MaxBallastBytes)))
	if r.reopen(); !d.hasBallast() {
		t.Error("a hollow ballast outlived a start")
	}
}
