package engine

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/internal/record"
)

const tombstoneRetention = time.Hour

// rig drives an engine as the cluster does, with one voter and a clock of its own.
type rig struct {
	*Engine
	t    testing.TB
	opts Options
	now  time.Time
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestMain keeps the tests' many thousand syncs in memory, where the machine has room for that.
func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		runChild(dir)
	}
	flag.Parse()
	needsDisk := os.Getenv("TMPDIR") != "" || flag.Lookup("test.bench").Value.String() != ""
	if shm := "/dev/shm"; !needsDisk && disk.NewSpace(shm, 0, nil).Free() > 2<<30 && unix.Access(shm, unix.W_OK) == nil {
		os.Setenv("TMPDIR", shm)
	}
	m.Run()
}

// testOptions sets a floor that no disk is above, so that no ballast is made.
func testOptions(dir string) Options {
	return Options{Dir: dir, SegmentBytes: MinSegmentBytes, MinFreeBytes: 1 << 60, Logger: slog.New(slog.DiscardHandler)}
}

func newRig(t testing.TB) *rig { return openRig(t, testOptions(t.TempDir())) }

func openRig(t testing.TB, opts Options) *rig {
	t.Helper()
	r := &rig{t: t, opts: opts, now: time.UnixMilli(1_800_000_000_000)}
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() {
	r.t.Helper()
	e, err := Open(r.opts)
	check(r.t, err)
	r.Engine = e
}

func (r *rig) close() {
	r.t.Helper()
	if e := r.Engine; e != nil {
		r.Engine = nil
		check(r.t, e.Close())
	}
}

func (r *rig) reopen() {
	r.t.Helper()
	r.close()
	r.open()
	r.catchUp()
}

// catchUp applies what a lone voter knows to be committed: all that is on disk.
func (r *rig) catchUp() {
	r.t.Helper()
	for _, l := range r.Logs() {
		check(r.t, l.Apply(l.State().Last, nil))
	}
}

// image returns a copy of the directory, as kill -9 would leave it.
func (r *rig) image() string {
	r.awaitSeal()
	return copyDir(r.t, r.dir)
}

// copyDir keeps sparse files sparse, and leaves out the ballast.
func copyDir(t testing.TB, from string) string {
	to := t.TempDir()
	if err := filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		target := filepath.Join(to, path[len(from):])
		switch {
		case err != nil:
		case d.IsDir():
			err = os.MkdirAll(target, 0o700)
		case d.Name() != disk.BallastName:
			err = copyFile(path, target)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // an unlisted segment, on its way in or out
		}
		return err
	}); err != nil {
		t.Error(err)
	}
	return to
}

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, written(from), 0o600), os.Truncate(to, info.Size()))
}

// written returns a file without the unwritten end of a sparse one.
func written(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	hole, _ := f.Seek(0, unix.SEEK_HOLE) // it fails for an empty file
	data := make([]byte, hole)
	n, _ := f.ReadAt(data, 0)
	return data[:n]
}

func (r *rig) create(name uint64, kind Kind) *Log {
	r.t.Helper()
	l := r.Create(State{Name: name, Replica: 1, Kind: kind, Applied: 1, FloorTerm: 1,
		HardState: HardState{Term: 1}, Membership: Membership{Voters: []uint64{1}}})
	r.commit(Update{Log: l})
	return l
}

// log returns nil if there is none of that name.
func (r *rig) log(name uint64) (found *Log) {
	r.t.Helper()
	for _, l := range r.Logs() {
		if l.State().Name == name {
			if found != nil {
				r.t.Fatalf("two logs are named %d", name)
			}
			found = l
		}
	}
	return found
}

func (r *rig) commit(updates ...Update) {
	r.t.Helper()
	_, err := r.Commit(updates)
	check(r.t, err)
}

// propose commits and applies one entry.
func (r *rig) propose(l *Log, data []byte) {
	r.t.Helper()
	s := l.State()
	r.commit(Update{Log: l, Entries: []Entry{{Index: s.Last + 1, Term: s.Term, Data: data}}})
	check(r.t, l.Apply(s.Last+1, nil))
}

// encodeBatch also fills in the records' offsets.
func encodeBatch(base record.Offset, nowMs int64, records []record.Record, receipts ...Receipt) []byte {
	b := Batch{End: base + record.Offset(len(records)), AppendedAtMs: nowMs, MaxTimestampMs: math.MinInt64, Receipts: receipts}
	b.Base, b.Count = base, len(records)
	for i := range records {
		rec := &records[i]
		rec.Offset = base + record.Offset(i)
		b.Data = record.Append(b.Data, rec, 0)
		b.SizeBytes += int64(rec.Size())
		b.MaxTimestampMs = max(b.MaxTimestampMs, rec.TimestampMs)
	}
	return b.Encode()
}

func (r *rig) produce(l *Log, records []record.Record, receipts ...Receipt) {
	r.t.Helper()
	r.propose(l, encodeBatch(l.State().End, r.now.UnixMilli(), records, receipts...))
}

// numbered returns records whose contents follow from their offsets.
func numbered(from record.Offset, count, valueBytes int) []record.Record {
	records := make([]record.Record, count)
	for i := range records {
		at := from + record.Offset(i)
		value := fmt.Appendf(nil, "<value %08d>", at)
		records[i] = record.Record{Offset: at, TimestampMs: int64(at), Kind: record.Binary, Key: fmt.Appendf(nil, "key %d", at),
			Value: append(value, bytes.Repeat([]byte{'.'}, max(0, valueBytes-len(value)))...)}
	}
	return records
}

// fill produces batches of numbered records.
func (r *rig) fill(l *Log, batches, perBatch, valueBytes int) {
	r.t.Helper()
	for range batches {
		r.produce(l, numbered(l.State().End, perBatch, valueBytes))
	}
}

func (r *rig) cleaning() Cleaning {
	c := Cleaning{Now: r.now, Rules: map[*Log]Rule{}}
	for _, l := range r.Logs() {
		c.Rules[l] = Rule{FloorLimit: math.MaxUint64, TombstoneRetention: tombstoneRetention}
	}
	return c
}

func (r *rig) clean() {
	r.t.Helper()
	r.awaitSeal()
	check(r.t, r.Clean(r.t.Context(), r.cleaning()))
}

// pass lets time go by, with the compactor running.
func (r *rig) pass(d time.Duration) {
	r.t.Helper()
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(MaxDeadAge / 6) {
		r.clean()
	}
	r.clean()
}

// awaitSeal waits however long the seal is held up.
func (r *rig) awaitSeal() { r.sealer.release(<-r.sealer.idle) }

func (r *rig) seal() {
	r.t.Helper()
	check(r.t, r.writer.rollAndSeal())
}

// copyLog makes a finished import of l in this rig's engine.
func (r *rig) copyLog(l *Log, snapshot []byte) *Import {
	r.t.Helper()
	x, err := l.Export(r.now.UnixMilli())
	check(r.t, err)
	return r.importFrom(x, snapshot)
}

func (r *rig) importFrom(x *Export, snapshot []byte) *Import {
	r.t.Helper()
	defer x.Close()
	state, snapshot, err := ParseHeader(x.Header(snapshot))
	check(r.t, err)
	m := r.Import(state, snapshot)
	for {
		page, err := x.Next()
		check(r.t, err)
		if len(page) == 0 {
			check(r.t, m.Finish())
			return m
		}
		check(r.t, m.Add(page))
	}
}

func recordsOf(c Chunk) (records []record.Record) {
	for _, run := range c.Runs {
		s := run.Scanner()
		for s.Scan() {
			records = append(records, s.Record)
		}
		must(0, s.Err())
	}
	return records
}

// readAll pages through the log as a consumer would, and returns the damage that it had to step over.
func readAll(t testing.TB, l *Log) (records []record.Record, damage []DamageError) {
	t.Helper()
	for at, end := l.Bounds(); at < end; {
		c, err := l.Read(at, end, 1000, 1<<20)
		if d, ok := errors.AsType[*DamageError](err); ok {
			if d.From < at || d.To <= d.From || !errors.Is(err, ErrCorrupt) {
				t.Fatalf("a read at %d reported %v", at, err)
			}
			before, err := l.Read(at, d.From, 1000, 1<<20)
			check(t, err)
			records, damage, at = append(records, recordsOf(before)...), append(damage, *d), d.To
			continue
		}
		check(t, err)
		if c.Next <= at {
			t.Fatalf("a read at %d did not move", at)
		}
		records, at = append(records, recordsOf(c)...), c.Next
	}
	return records, damage
}

func sameRecord(a, b record.Record) bool {
	return a.Offset == b.Offset && a.TimestampMs == b.TimestampMs && a.Kind == b.Kind &&
		bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value)
}

func offsetsOf(records []record.Record) (offsets []record.Offset) {
	for _, r := range records {
		offsets = append(offsets, r.Offset)
	}
	return offsets
}

// wantNumbered checks that the log holds exactly the numbered records [from, to).
func wantNumbered(t testing.TB, l *Log, from, to record.Offset) {
	t.Helper()
	records, damage := readAll(t, l)
	if start, end := l.Bounds(); start != from || end != to || len(records) != int(to-from) || damage != nil {
		t.Fatalf("the log spans [%d, %d) with %d records and damage %v; want [%d, %d)", start, end, len(records), damage, from, to)
	}
	wantIntact(t, records)
}

func wantIntact(t testing.TB, records []record.Record) {
	t.Helper()
	for _, got := range records {
		if !sameRecord(got, numbered(got.Offset, 1, len(got.Value))[0]) {
			t.Fatalf("offset %d holds %.40q", got.Offset, got.Value)
		}
	}
}

func (r *rig) wantSound() {
	r.t.Helper()
	report, err := r.Verify()
	if err != nil || len(report.Damage) > 0 || r.Loss() != "" {
		r.t.Fatalf("Verify: %+v, %v; loss %q", report.Damage, err, r.Loss())
	}
	for _, l := range r.Logs() {
		if l.Damaged() || l.State().Lost {
			r.t.Fatalf("log %d is marked as damaged", l.State().Name)
		}
	}
}
