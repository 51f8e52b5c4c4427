package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

var seeds = flag.Int("seeds", 3, "how many seeds each random test tries")

const modelKeys = 40

func modelKey(i int) []byte { return fmt.Appendf(nil, "k%d", i) }

// world is an engine and the model of each of its logs.
type world struct {
	*rig
	rng    *rand.Rand
	models []*model
	names  uint64
}

func newWorld(r *rig, seed uint64) *world {
	w := &world{rig: r, rng: rand.New(rand.NewPCG(seed, 0))}
	for _, kind := range []Kind{Plain, Compacted, Indexed, CompactedIndexed} {
		w.models = append(w.models, w.newModel(kind))
	}
	return w
}

func (w *world) newModel(kind Kind) *model {
	w.names++
	w.create(w.names, kind)
	return &model{name: w.names, kind: kind}
}

func (w *world) produceTo(m *model) {
	records := make([]record.Record, 1+w.rng.IntN(12))
	size := []int{10, 100, 2000, 30_000}[w.rng.IntN(4)]
	for i := range records {
		records[i] = record.Record{Key: modelKey(w.rng.IntN(1 + w.rng.IntN(modelKeys))), TimestampMs: w.rng.Int64N(1000), Kind: record.Tombstone}
		if m.kind == Plain || w.rng.IntN(4) > 0 {
			records[i].Kind, records[i].Value = record.Binary, fmt.Appendf(nil, "%*d", w.rng.IntN(size), w.rng.Uint32())
		}
	}
	var receipts []Receipt
	if w.rng.IntN(3) == 0 {
		receipts = []Receipt{{Key: HashOf(fmt.Append(nil, m.end)), Request: HashOf(fmt.Append(nil, w.rng.Int())), First: m.end,
			Partitions: 3, ExpiresMs: w.now.UnixMilli() + 1 + w.rng.Int64N(10*time.Hour.Milliseconds())}}
	}
	w.produce(w.log(m.name), records, receipts...)
	m.produce(records, w.now.UnixMilli(), receipts)
}

func (w *world) trimTo(m *model, before record.Offset) {
	w.propose(w.log(m.name), EncodeTrim(before))
	m.trim(before)
}

// cleanBehindFollowers holds some floors back, as slow followers do.
func (w *world) cleanBehindFollowers() {
	c := w.cleaning()
	for _, l := range w.Logs() {
		if w.rng.IntN(4) == 0 {
			c.Rules[l] = Rule{FloorLimit: Index(w.rng.Uint64N(uint64(l.State().Last) + 1)), TombstoneRetention: tombstoneRetention}
		}
	}
	w.awaitSeal()
	check(w.t, w.Clean(w.t.Context(), c))
}

func (w *world) replaceByCopy(m *model) {
	old := w.log(m.name)
	copied := w.copyLog(old, nil)
	if w.rng.IntN(2) == 0 {
		w.clean()
	}
	if w.rng.IntN(4) == 0 {
		copied.Abort()
	} else {
		must(copied.Install(old, old.State().HardState))
	}
}

func (w *world) crash() {
	w.opts.Dir = w.image()
	w.reopen()
}

func (w *world) step() (did string) {
	i := w.rng.IntN(len(w.models))
	m := w.models[i]
	switch n := w.rng.IntN(100); {
	case n < 58:
		w.produceTo(m)
		return "produce"
	case n < 62:
		hard := w.log(m.name).State().HardState
		hard.Term++
		w.commit(Update{Log: w.log(m.name), HardState: &hard})
		w.propose(w.log(m.name), nil)
		return "elect"
	case n < 68:
		w.trimTo(m, m.start+record.Offset(w.rng.Int64N(int64(m.end-m.start)+3)))
		return "trim"
	case n < 76:
		w.now = w.now.Add(time.Duration(w.rng.Int64N(int64(tombstoneRetention))))
		return "wait"
	case n < 82:
		w.seal()
		return "roll"
	case n < 92:
		w.cleanBehindFollowers()
		return "clean"
	case n < 95:
		w.replaceByCopy(m)
		return "copy"
	case n < 96:
		check(w.t, w.Drop([]*Log{w.log(m.name)}))
		w.models[i] = w.newModel(m.kind)
		return "drop"
	case n < 98:
		w.reopen()
		return "reopen"
	}
	w.crash()
	return "crash"
}

func (w *world) compare() {
	w.t.Helper()
	if got := len(w.Logs()); got != len(w.models) {
		w.t.Fatalf("%d logs, want %d", got, len(w.models))
	}
	for _, m := range w.models {
		m.compare(w.t, w.log(m.name), w.now.UnixMilli(), w.rng)
	}
}

func TestRandomHistoryMatchesModel(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(newRig(t), seed)
			var history []string
			defer func() {
				if t.Failed() {
					t.Log(history)
				}
			}()
			for range 250 {
				history = append(history, w.step())
				w.compare()
			}
			w.pass(tombstoneRetention + 3*MaxDeadAge)
			w.compare()
			for _, m := range w.models {
				tombstones := slices.ContainsFunc(m.records, func(r record.Record) bool { return r.Kind == record.Tombstone })
				if m.kind.Compacts() && (len(m.records) != len(m.newest()) || tombstones) {
					t.Errorf("log %d settled at %d records of %d keys; tombstones left: %v", m.name, len(m.records), len(m.newest()), tombstones)
				}
			}
			w.wantSound()
			generation, written := w.generation, w.writer.activeBytes
			if w.clean(); w.generation != generation || w.writer.activeBytes != written {
				t.Error("a pass with nothing to do wrote to the disk")
			}
		})
	}
}
