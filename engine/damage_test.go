package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

func flipByte(t testing.TB, path string, at int64) {
	t.Helper()
	f := must(os.OpenFile(path, os.O_RDWR, 0))
	b := []byte{0}
	must(f.ReadAt(b, at))
	b[0] ^= 0xff
	must(f.WriteAt(b, at))
	check(t, f.Close())
}

// flipAt damages the first place where text is stored in the segments' files of that pattern.
func flipAt(t testing.TB, dir, pattern, text string) {
	t.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(dir, segment.DirName, "*", pattern))) {
		if at := bytes.Index(written(path), []byte(text)); at >= 0 {
			flipByte(t, path, int64(at))
			return
		}
	}
	t.Fatalf("no %s holds %q", pattern, text)
}

func valueAt(offset record.Offset) string { return fmt.Sprintf("<value %08d>", offset) }

// repair does what brock verify --repair does, and restarts.
func (r *rig) repair() Report {
	r.t.Helper()
	report := must(r.Verify())
	if len(report.Damage) == 0 {
		r.t.Fatal("Verify found nothing")
	}
	check(r.t, r.Repair(report))
	r.opts.Dir = r.image()
	r.reopen()
	r.wantSound()
	return report
}

// threeSegments holds offsets 0 to 599, a third in each segment, in batches
// of ten that go in turn to the value log and to the tables. The last segment is active.
func threeSegments(t *testing.T) *rig {
	r := newRig(t)
	l := r.create(1, Compacted)
	for i := range 60 {
		r.produce(l, numbered(l.State().End, 10, []int{200, 70}[i%2]), Receipt{Key: Hash{byte(i)}, ExpiresMs: 1 << 60})
		if i == 19 || i == 39 {
			r.seal()
		}
	}
	return r
}

// wantNothingSilent checks that every offset below end is either intact or reported, and returns how many are intact.
func wantNothingSilent(t *testing.T, l *Log, end record.Offset) (intact int) {
	t.Helper()
	records, damage := readAll(t, l)
	wantIntact(t, records)
	accounted := record.Offset(len(records))
	for _, d := range damage {
		accounted += d.To - d.From
	}
	if s := l.State(); accounted != s.End || s.End < end && (!s.Lost || l.engine.Loss() == "") {
		t.Fatalf("%d records and damage %v, end %d of %d, lost: %v", len(records), damage, s.End, end, s.Lost)
	}
	for at := record.Offset(5); at < l.State().End; at += 10 {
		if got, found, err := l.Newest(numbered(at, 1, 0)[0].Key); !errors.Is(err, ErrCorrupt) && (!found || got != at) {
			t.Fatalf("Newest of offset %d's key = %d, %v, %v", at, got, found, err)
		}
		if got, err := l.OffsetAt(int64(at)); !errors.Is(err, ErrCorrupt) && got != at {
			t.Fatalf("OffsetAt(%d) = %d, %v", at, got, err)
		}
		readable := slices.ContainsFunc(records, func(r record.Record) bool { return r.Offset == at })
		if _, found, err := l.FindReceipt(&Probe{Key: Hash{byte(at / 10)}}, 0); readable && !found && !errors.Is(err, ErrCorrupt) {
			t.Fatalf("the receipt for offset %d is silently gone: %v", at, err)
		}
	}
	return len(records)
}

// usedBytes leaves out the zeros at a file's end.
func usedBytes(path string) int64 { return int64(max(1, len(bytes.TrimRight(written(path), "\x00")))) }

// harms are the ways to damage a file. at is a random place in it.
var harms = map[string]func(t *testing.T, path string, at int64){
	"flip":       func(t *testing.T, path string, at int64) { flipByte(t, path, at) },
	"flip early": func(t *testing.T, path string, at int64) { flipByte(t, path, at%24) },
	"flip late": func(t *testing.T, path string, at int64) {
		flipByte(t, path, max(0, usedBytes(path)-1-at%200))
	},
	"cut":        func(t *testing.T, path string, at int64) { check(t, os.Truncate(path, at)) },
	"empty":      func(t *testing.T, path string, _ int64) { check(t, os.Truncate(path, 0)) },
	"remove":     func(t *testing.T, path string, _ int64) { check(t, os.Remove(path)) },
	"remove all": func(t *testing.T, path string, _ int64) { check(t, os.RemoveAll(filepath.Dir(path))) },
}

func TestDamageToAnyFileOfASegment(t *testing.T) {
	r := threeSegments(t)
	image := r.image()
	for _, s := range r.segments[1:] {
		for _, file := range must(disk.ListDir(s.Dir)) {
			for name, harm := range harms {
				if name == "remove all" && file != "MANIFEST" {
					continue
				}
				for seed := range uint64(max(1, *seeds/3)) {
					if !s.IsSealed() && file != journal.FileName && !strings.HasPrefix(name, "remove") {
						continue // a start reads none of an unsealed store
					}
					t.Run(fmt.Sprintf("%s %s %s %d", s.Phase, file, name, seed), func(t *testing.T) {
						t.Parallel()
						dir := copyDir(t, image)
						path := filepath.Join(dir, segment.DirName, filepath.Base(s.Dir), file)
						harm(t, path, rand.New(rand.NewPCG(seed, 2)).Int64N(usedBytes(path)))
						survive(t, openRig(t, testOptions(dir)))
					})
				}
			}
		}
	}
}

// survive follows threeSegments from a start with one damaged segment, through a repair, to a new write.
func survive(t *testing.T, r *rig) {
	r.catchUp()
	intact := wantNothingSilent(t, r.log(1), 600)
	if intact < 400 {
		t.Fatalf("only %d records are readable, though two segments are whole", intact)
	}
	if intact < 600 || len(must(r.Verify()).Damage) > 0 {
		r.repair()
	}
	l := r.log(1)
	if end := l.State().End; end < 600 {
		t.Fatalf("offset %d would be handed out again", end)
	}
	r.fill(l, 1, 10, 0)
	r.clean()
	records, damage := readAll(t, l)
	if wantIntact(t, records); len(records) < intact+10 || damage != nil {
		t.Fatalf("%d records and damage %v after the repair; %d were readable before", len(records), damage, intact)
	}
	compareEntries(t, l)
}

func TestFlippedValueCostsOneBatch(t *testing.T) {
	for name, at := range map[string]record.Offset{"sealed": 243, "active": 443} {
		t.Run(name, func(t *testing.T) {
			r := threeSegments(t)
			r.opts.Dir = r.image()
			flipAt(t, r.opts.Dir, map[string]string{"sealed": "*.vlog", "active": journal.FileName}[name], valueAt(at))
			r.reopen()
			l, from, to := r.log(1), at-3, at+7
			if c, err := l.Read(0, 600, 1000, 1<<30); !errors.Is(err, ErrCorrupt) || c.Count > 0 {
				t.Fatalf("a read across the damage gave %d records, %v", c.Count, err)
			}
			if c := must(l.Read(0, 600, int(from), 1<<30)); c.Count != int(from) || c.Next != from {
				t.Fatalf("a read up to the damage gave %d records, next %d", c.Count, c.Next)
			}
			if _, damage := readAll(t, l); len(damage) != 1 || damage[0].From != from || damage[0].To != to || r.Loss() != "" {
				t.Fatalf("damage %v, loss %q", damage, r.Loss())
			}
			x := must(l.Export(0))
			if _, err := x.Next(); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("an export of a damaged log: %v", err)
			}
			x.Close()
			if d := r.repair().Damage; len(d) != 1 || d[0].From != from || d[0].To != to {
				t.Fatalf("Verify said %+v", d)
			}
			if records, _ := readAll(t, r.log(1)); len(records) != 590 {
				t.Fatalf("%d records after the repair", len(records))
			}
		})
	}
}

func TestFlippedTableBlockCostsOnlyItsBatches(t *testing.T) {
	r := threeSegments(t)
	r.close()
	flipAt(t, r.opts.Dir, "*.sst", valueAt(313))
	r.open()
	if intact := wantNothingSilent(t, r.log(1), 600); intact < 480 || intact == 600 {
		t.Fatalf("%d records are readable", intact)
	}
}

func TestRepairLosesNothingIfOnlyBookkeepingIsDamaged(t *testing.T) {
	for _, c := range [][2]string{
		{index.FileName, "remove"}, {index.FileName, "flip late"}, {"MANIFEST", "remove"}, {"MANIFEST", "cut"}, {"000001.vlog", "flip"},
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			r := threeSegments(t)
			path := filepath.Join(r.segments[1].Dir, c[0])
			r.close()
			harms[c[1]](t, path, map[string]int64{"cut": 16, "flip": 3}[c[1]])
			r.open()
			wantNothingSilent(t, r.log(1), 600)
			r.pass(MaxDeadAge)
			r.repair()
			wantNumbered(t, r.log(1), 0, 600)
			wantNothingSilent(t, r.log(1), 600)
		})
	}
}

func TestFileCutWhileOpenIsAnError(t *testing.T) {
	r := threeSegments(t)
	wantNumbered(t, r.log(1), 0, 600)
	check(t, os.Truncate(filepath.Join(r.segments[0].Dir, "000001.vlog"), 0))
	check(t, os.Truncate(filepath.Join(r.segments[1].Dir, "000001.sst"), 0))
	if records, damage := readAll(t, r.log(1)); len(records) != 300 || len(damage) != 30 {
		t.Fatalf("%d records, %d damaged batches", len(records), len(damage))
	}
}

func TestLostTailIsRememberedAndItsOffsetsAreSkipped(t *testing.T) {
	r := threeSegments(t)
	r.opts.Dir = r.image()
	flipHead(t, r.opts.Dir, valueAt(553))
	for range 2 {
		r.reopen()
		if s := r.log(1).State(); !s.Lost || s.End != 550 || !strings.Contains(r.Loss(), "the last 5 of") {
			t.Fatalf("state %+v, loss %q", s, r.Loss())
		}
	}
	if d := r.repair().Damage[0]; d.From != 550 || d.To != 600 {
		t.Fatalf("Verify said %+v", d)
	}
	if end := r.log(1).State().End; end != 600 {
		t.Fatalf("the log goes on at %d", end)
	}
}

func TestRepairLeavesAReplicatedLogToItsPeers(t *testing.T) {
	r := threeSegments(t)
	check(t, r.log(1).Apply(61, &Membership{Voters: []uint64{1, 2, 3}}))
	r.seal()
	r.fill(r.log(1), 2, 1, 0)
	r.opts.Dir = r.image()
	flipHead(t, r.opts.Dir, valueAt(601))
	r.reopen()
	check(t, r.Repair(must(r.Verify())))
	r.reopen()
	_, err := r.log(1).Export(0)
	if s := r.log(1).State(); !s.Lost || !s.Suspect || r.Loss() == "" || !errors.Is(err, ErrCorrupt) {
		t.Fatalf("state %+v, loss %q, export %v", s, r.Loss(), err)
	}
	check(t, r.log(1).Reseat(9))
	r.repair()
	if s := r.log(1).State(); !s.Alone() || s.End != 602 {
		t.Fatalf("state %+v", s)
	}
}

func TestDamageLeavesWithItsRecords(t *testing.T) {
	for _, file := range []string{index.FileName, "000001.vlog"} {
		r := newRig(t)
		r.fill(r.create(1, Plain), 2, 10, 200)
		r.seal()
		r.fill(r.log(1), 1, 10, 200)
		broken := r.segments[0].Dir
		check(t, os.Remove(filepath.Join(broken, file)))
		r.reopen()
		r.propose(r.log(1), EncodeTrim(20))
		r.clean()
		if _, err := os.Stat(broken); err == nil {
			t.Fatalf("the segment without %s outlived its records", file)
		}
		r.reopen()
		r.wantSound()
	}
}
