package engine

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// crashImages runs change, and returns a copy of the directory at each of its steps.
func crashImages(t *testing.T, prepare, change func(*rig)) (steps, images []string) {
	var mu sync.Mutex
	recording := false
	opts := testOptions(t.TempDir())
	opts.onStep = func(name string) {
		mu.Lock()
		defer mu.Unlock()
		if recording {
			steps, images = append(steps, name), append(images, copyDir(t, opts.Dir))
		}
	}
	record := func(on bool) { mu.Lock(); recording = on; mu.Unlock() }
	r := openRig(t, opts)
	prepare(r)
	r.awaitSeal()
	record(true)
	change(r)
	r.awaitSeal()
	record(false)
	return steps, images
}

// threeLogs leaves data in sealed segments, in the active one, and in an unapplied tail.
func threeLogs(r *rig) {
	kept, trimmed, keyed := r.create(1, Plain), r.create(2, Plain), r.create(3, Compacted)
	for round := range 3 {
		r.produce(kept, numbered(kept.State().End, 10, 200), Receipt{Key: Hash{byte(round)}, ExpiresMs: 1 << 60})
		r.fill(trimmed, 2, 10, 200)
		r.produce(keyed, []record.Record{{Key: []byte("a"), Value: []byte{'0' + byte(round)}},
			{Key: []byte("b"), Kind: []record.ValueKind{record.Binary, record.Tombstone, record.Tombstone}[round]}})
		if round < 2 {
			r.seal()
		}
	}
	r.propose(trimmed, EncodeTrim(45))
	r.commit(Update{Log: kept, Entries: batches(5, 1, 30, 1, 2000)})
}

func wantThreeLogs(t *testing.T, r *rig, mayBeDropped bool) {
	t.Helper()
	wantNumbered(t, r.log(1), 0, 32)
	for round := range 3 {
		if _, found, err := r.log(1).FindReceipt(&Probe{Key: Hash{byte(round)}}, 0); !found {
			t.Fatalf("receipt %d is gone: %v", round, err)
		}
	}
	if l := r.log(2); l != nil || !mayBeDropped {
		wantNumbered(t, l, 45, 60)
	}
	records, _ := readAll(t, r.log(3))
	newest := (&model{records: records}).newest()
	if b, held := newest["b"]; string(newest["a"].Value) != "2" || held && b.Kind != record.Tombstone {
		t.Fatalf("the compacted log holds %+v", newest)
	}
	r.wantSound()
}

func TestCrashAtEachStep(t *testing.T) {
	for _, c := range []struct {
		name, reaches string
		change        func(*rig)
	}{
		{"roll", "index written", (*rig).seal},
		{"rewrite", "segment removed", func(r *rig) { r.now = r.now.Add(2 * tombstoneRetention); r.clean() }},
		{"install", "transaction written", func(r *rig) { must(r.copyLog(r.log(2), nil).Install(r.log(2), HardState{})); r.clean() }},
		{"drop", "segment removed", func(r *rig) { check(r.t, r.Drop([]*Log{r.log(2)})); r.clean() }},
		{"close", "tails copied", func(r *rig) { r.close(); r.open() }},
		{"recovery", "store rebuilt", func(r *rig) { _ = r.fail(os.ErrClosed); r.close(); r.open() }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			steps, images := crashImages(t, threeLogs, c.change)
			if !slices.Contains(steps, c.reaches) {
				t.Fatalf("steps %q lack %q", steps, c.reaches)
			}
			for i, image := range images {
				t.Run(steps[i], func(t *testing.T) {
					loseUnsynced(t, image)
					r := openRig(t, testOptions(image))
					r.catchUp()
					wantThreeLogs(t, r, c.name == "drop")
					r.clean()
					wantThreeLogs(t, r, c.name == "drop")
					r.awaitSeal()
					if names := must(disk.ListDir(filepath.Join(image, segment.DirName))); len(names) > len(r.segments)+1 {
						t.Fatalf("directories %v for %d segments and a spare", names, len(r.segments))
					}
					r.close()
				})
			}
		})
	}
}

func TestFilesCutOffAtBirthDoNotFailTheFirstStart(t *testing.T) {
	r := newRig(t)
	threeLogs(r)
	image := r.image()
	active := filepath.Join(image, segment.DirName, filepath.Base(r.writer.active.Dir))
	for _, name := range []string{"000002.vlog", "00002.mem", "000001.sst", "DISCARD", "index.new"} {
		check(t, os.WriteFile(filepath.Join(active, name), nil, 0o600))
	}
	check(t, os.WriteFile(filepath.Join(image, catalogue.FileName+".new"), nil, 0o600))
	r.opts.Dir = image
	r.reopen()
	wantThreeLogs(t, r, false)
}
