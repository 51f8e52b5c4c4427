package engine

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/internal/record"
)

// walkedByKey returns the key's offsets in [from, end), and how many batches the walk was shown that have none of its records.
func walkedByKey(t testing.TB, l *Log, key []byte, from, end record.Offset) (offsets []record.Offset, inVain int) {
	t.Helper()
	reached, err := l.walkKey(key, from, end, func(b *Batch) error {
		held := false
		for _, r := range recordsOf(Chunk{Runs: []record.Run{b.Run}}) {
			held = held || bytes.Equal(r.Key, key)
			if bytes.Equal(r.Key, key) && from <= r.Offset && r.Offset < end {
				offsets = append(offsets, r.Offset)
			}
		}
		if !held {
			inVain++
		}
		return nil
	})
	if err != nil || reached != max(from, end) {
		t.Fatalf("a walk of [%d, %d) reached %d: %v", from, end, reached, err)
	}
	return offsets, inVain
}

func (m *model) compareKeyWalk(t testing.TB, l *Log, rng *rand.Rand) {
	t.Helper()
	key := modelKey(rng.IntN(modelKeys))
	from := m.start + record.Offset(rng.Int64N(int64(m.end-m.start)+1))
	end := from + record.Offset(rng.Int64N(int64(m.end-from)+1))
	var want []record.Offset
	for _, r := range m.from(from) {
		if r.Offset < end && bytes.Equal(r.Key, key) {
			want = append(want, r.Offset)
		}
	}
	got, inVain := walkedByKey(t, l, key, from, end)
	if !slices.Equal(got, want) || (m.kind.IndexesKeys() && inVain > 0) {
		t.Fatalf("log %d: %q in [%d, %d) is at %v, with %d batches read in vain; want %v", m.name, key, from, end, got, inVain, want)
	}
}

func TestKeyThatSharesAFingerprintIsNotTakenForAnother(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Indexed)
	r.fill(l, 3, 1, 10)
	r.writer.active.Tables.Postings.Add(l.id, index.FingerprintOf(l.id, []byte("key 0")), 2)
	for _, phase := range []string{"active", "sealed"} {
		offset, found, err := l.Newest([]byte("key 0"))
		if offset != 0 || !found || err != nil {
			t.Errorf("%s: Newest = %d, %v, %v; want 0", phase, offset, found, err)
		}
		r.seal()
	}
}

func TestMayHaveKeySince(t *testing.T) {
	for _, kind := range []Kind{Compacted, Indexed, CompactedIndexed} {
		r := newRig(t)
		l := r.create(1, kind)
		r.fill(l, 3, 1, 10)
		want := func(key string, since record.Offset, want bool) {
			t.Helper()
			if l.MayHaveKeySince([]byte(key), since) != want {
				t.Errorf("kind %d: MayHaveKeySince(%q, %d) is not %v", kind, key, since, want)
			}
		}
		want("key 1", 1, true)
		want("key 1", 2, false)
		want("key 9", 0, false)
		r.seal()
		want("key 1", 1, true)
		want("key 1", 3, false)
	}
}

func TestWalkByKeyExpandsOnlyTheBlocksThatHoldIt(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Indexed)
	records := numbered(0, 3000, 200)
	want := []record.Offset{0, 1, 1500, 2999}
	for _, offset := range want {
		records[offset].Key = []byte("wanted")
	}
	c := must(entry.ParseCommand(Indexed, Entry{Data: encodeBatch(0, 1, records)}))
	c.Batch.Compress()
	r.propose(l, c.Batch.Encode())
	for _, phase := range []string{"active", "sealed"} {
		var shown int
		must(l.walkKey([]byte("wanted"), 0, 3000, func(b *Batch) error {
			shown += b.Count
			return nil
		}))
		got, _ := walkedByKey(t, l, []byte("wanted"), 0, 3000)
		if !slices.Equal(got, want) || shown > 1500 {
			t.Errorf("%s: found %v among %d records; want %v among under half", phase, got, shown, want)
		}
		r.seal()
	}
}
