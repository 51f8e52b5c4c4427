package engine

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brocklog/brock/internal/record"
)

// model is a plain in-memory log.
type model struct {
	name       uint64
	kind       Kind
	start, end record.Offset
	records    []record.Record
	// storedAt and batchOf are indexed by offset.
	storedAt []int64
	batchOf  []record.Offset
	receipts []Receipt
}

func (m *model) produce(records []record.Record, nowMs int64, receipts []Receipt) {
	for range records {
		m.storedAt, m.batchOf = append(m.storedAt, nowMs), append(m.batchOf, m.end)
	}
	m.records, m.receipts = append(m.records, records...), append(m.receipts, receipts...)
	m.end += record.Offset(len(records))
}

func (m *model) trim(before record.Offset) {
	m.start = max(m.start, min(before, m.end))
	m.records = m.from(m.start)
}

func (m *model) from(offset record.Offset) []record.Record {
	i, _ := slices.BinarySearchFunc(m.records, offset, func(r record.Record, o record.Offset) int { return int(r.Offset - o) })
	return m.records[i:]
}

func (m *model) newest() map[string]record.Record {
	newest := map[string]record.Record{}
	for _, r := range m.records {
		newest[string(r.Key)] = r
	}
	return newest
}

func sizeOf(records []record.Record) (size int64) {
	for _, r := range records {
		size += int64(r.Size())
	}
	return size
}

// compare checks every kind of read against the model.
func (m *model) compare(t testing.TB, l *Log, nowMs int64, rng *rand.Rand) {
	t.Helper()
	if start, end := l.Bounds(); start != m.start || end != m.end {
		t.Fatalf("log %d spans [%d, %d), want [%d, %d)", m.name, start, end, m.start, m.end)
	}
	m.followCompaction(t, l, nowMs)
	if got, want := l.SizeBytes(), sizeOf(m.records); got != want {
		t.Fatalf("log %d: SizeBytes = %d, want %d", m.name, got, want)
	}
	for range 3 {
		m.compareRead(t, l, rng)
		m.compareTime(t, l, rng.Int64N(1100))
		m.compareExpiry(t, l, nowMs-rng.Int64N(4*tombstoneRetention.Milliseconds()))
		m.compareOverflow(t, l, rng.Int64N(sizeOf(m.records)+1))
	}
	m.compareOverflow(t, l, sizeOf(m.records))
	m.compareKeys(t, l)
	m.compareKeyWalk(t, l, rng)
	m.compareReceipts(t, l, nowMs)
	compareEntries(t, l)
}

// followCompaction takes from the model what the log has lost, provided that compaction may take it.
// What is gone once must stay gone.
func (m *model) followCompaction(t testing.TB, l *Log, nowMs int64) {
	t.Helper()
	got, damage := readAll(t, l)
	if damage != nil {
		t.Fatalf("log %d: %v", m.name, damage)
	}
	newest, held := m.newest(), map[string]bool{}
	var kept []record.Record
	for _, want := range m.records {
		switch key := string(want.Key); {
		case len(kept) < len(got) && sameRecord(got[len(kept)], want):
			kept, held[key] = append(kept, want), true
		case !m.kind.Compacts():
			t.Fatalf("log %d lacks offset %d", m.name, want.Offset)
		case newest[key].Offset > want.Offset:
		case want.Kind != record.Tombstone || m.storedAt[want.Offset] > nowMs-tombstoneRetention.Milliseconds():
			t.Fatalf("log %d lacks offset %d, the newest of %q", m.name, want.Offset, key)
		case held[key]:
			t.Fatalf("log %d: %q came back when its tombstone at %d went", m.name, key, want.Offset)
		}
	}
	if len(kept) < len(got) {
		t.Fatalf("log %d holds offset %d, which it should not", m.name, got[len(kept)].Offset)
	}
	m.records = kept
}

func (m *model) compareRead(t testing.TB, l *Log, rng *rand.Rand) {
	t.Helper()
	if m.start > 0 {
		if _, err := l.Read(m.start-1, m.end, 1, 1); !errors.Is(err, ErrExpired) {
			t.Fatalf("log %d: a read below the start gave %v", m.name, err)
		}
	}
	from := m.start + record.Offset(rng.Int64N(int64(m.end-m.start)+1))
	end := from + record.Offset(rng.Int64N(int64(m.end-from)+1))
	maxRecords, maxBytes := 1+rng.IntN(30), 1+rng.Int64N(20_000)
	var want []record.Record
	next := end
	for _, r := range m.from(from) {
		if r.Offset >= end || len(want) > 0 && (len(want) == maxRecords || sizeOf(want)+int64(r.Size()) > maxBytes) {
			next = min(r.Offset, end)
			break
		}
		want = append(want, r)
	}
	c := must(l.Read(from, end, maxRecords, maxBytes))
	got := recordsOf(c)
	if !slices.EqualFunc(got, want, sameRecord) || c.Count != len(want) || c.SizeBytes != sizeOf(want) ||
		c.Next > next || len(want) == 0 && c.Next != end || len(want) > 0 && c.Next <= want[len(want)-1].Offset {
		t.Fatalf("log %d: Read(%d, %d, %d, %d) = %v, next %d; want %v, next %d",
			m.name, from, end, maxRecords, maxBytes, offsetsOf(got), c.Next, offsetsOf(want), next)
	}
}

func (m *model) compareTime(t testing.TB, l *Log, timeMs int64) {
	t.Helper()
	want := m.end
	if i := slices.IndexFunc(m.records, func(r record.Record) bool { return r.TimestampMs >= timeMs }); i >= 0 {
		want = m.records[i].Offset
	}
	if got := must(l.OffsetAt(timeMs)); got != want {
		t.Fatalf("log %d: OffsetAt(%d) = %d, want %d", m.name, timeMs, got, want)
	}
}

func (m *model) compareExpiry(t testing.TB, l *Log, cutoffMs int64) {
	t.Helper()
	got := l.ExpiredBefore(cutoffMs)
	wrong := slices.ContainsFunc(m.records, func(r record.Record) bool { return r.Offset < got != (m.storedAt[r.Offset] < cutoffMs) })
	if wrong || got < m.start || got > m.end {
		t.Fatalf("log %d: ExpiredBefore(%d) = %d", m.name, cutoffMs, got)
	}
}

func (m *model) compareOverflow(t testing.TB, l *Log, maxBytes int64) {
	t.Helper()
	want := m.records
	for sizeOf(want) > maxBytes {
		for batch := m.batchOf[want[0].Offset]; len(want) > 0 && m.batchOf[want[0].Offset] == batch; {
			want = want[1:]
		}
	}
	if got := l.OverflowBefore(maxBytes); len(m.from(got)) != len(want) || got < m.start || got > m.end {
		t.Fatalf("log %d: OverflowBefore(%d) = %d, which leaves %d records; want %d", m.name, maxBytes, got, len(m.from(got)), len(want))
	}
}

func (m *model) compareKeys(t testing.TB, l *Log) {
	t.Helper()
	if m.kind == Plain {
		return
	}
	newest := m.newest()
	for i := range modelKeys {
		want, exists := newest[string(modelKey(i))]
		if got, found, err := l.Newest(modelKey(i)); err != nil || found != exists || found && got != want.Offset {
			t.Fatalf("log %d: Newest(%q) = %d, %v, %v; want %d, %v", m.name, modelKey(i), got, found, err, want.Offset, exists)
		}
	}
}

func (m *model) compareReceipts(t testing.TB, l *Log, nowMs int64) {
	t.Helper()
	for _, want := range m.receipts {
		got, found, err := l.FindReceipt(&Probe{Key: want.Key}, nowMs)
		if err != nil || found != (want.ExpiresMs > nowMs) || found && got != want {
			t.Fatalf("log %d: FindReceipt = %+v, %v, %v at %d; stored %+v", m.name, got, found, err, nowMs, want)
		}
	}
}

// compareEntries checks that Raft can read everything above the floor.
func compareEntries(t testing.TB, l *Log) {
	t.Helper()
	floor, last := l.Span()
	entries, err := l.Entries(floor+1, last+1, 1<<40)
	if err != nil || len(entries) != int(last-floor) {
		t.Fatalf("Entries (%d, %d] gave %d, %v", floor, last, len(entries), err)
	}
	for i, e := range entries {
		if term, err := l.Term(e.Index); err != nil || term != e.Term || e.Index != floor+1+Index(i) {
			t.Fatalf("entry %d has term %d, but Term gave %d, %v", e.Index, e.Term, term, err)
		}
	}
}
