package engine

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/internal/record"
)

// fate is shared by the records of one transaction.
type fate struct {
	outcome
	first record.Offset
}

type writtenRecord struct {
	record.Record
	*fate
	storedAtMs int64
}

// producers writes transactions to log 1 as a leader would, and remembers every record that may still be there.
type producers struct {
	*rig
	kind     Kind
	open     map[int64]*fate
	records  []writtenRecord
	start    record.Offset
	erasures uint64
}

// share is one producer's records. Producer 0 has no transactions.
type share struct {
	producer int64
	records  []record.Record
}

func newProducers(t *testing.T, kind Kind) *producers {
	p := &producers{rig: newRig(t), kind: kind, open: map[int64]*fate{}}
	p.create(1, kind)
	return p
}

func (p *producers) begin(producer int64) *fate {
	if producer == 0 {
		return &fate{outcome: committed}
	}
	if p.open[producer] == nil {
		p.open[producer] = &fate{first: noRecord}
		p.propose(p.log(1), EncodeOpen(&OpenTransaction{Transaction: Transaction{Producer: producer}}))
	}
	return p.open[producer]
}

// write merges the shares into one batch.
func (p *producers) write(shares ...share) {
	b := Batch{End: p.log(1).State().End, AppendedAtMs: p.now.UnixMilli()}
	b.Base = b.End
	for _, s := range shares {
		f, base := p.begin(s.producer), b.End
		var run record.Run
		for _, r := range s.records {
			r.Offset = b.End
			r.TimestampMs = int64(r.Offset)
			run.Data = record.Append(run.Data, &r, 0)
			run.Count++
			b.End++
			b.SizeBytes += int64(r.Size())
			p.records = append(p.records, writtenRecord{r, f, b.AppendedAtMs})
		}
		run.Compress()
		b.Compressed = b.Compressed || record.BeginsWithBlock(run.Data)
		b.Data = append(b.Data, run.Data...)
		b.Count += run.Count
		if f.first == noRecord {
			f.first = base
		}
		if s.producer != 0 {
			b.Spans = append(b.Spans, Span{Producer: s.producer, Base: base, End: b.End, First: f.first})
		}
	}
	b.MaxTimestampMs = int64(b.End - 1)
	p.propose(p.log(1), b.Encode())
}

func (p *producers) end(producer int64, how outcome) {
	f, at := p.begin(producer), p.log(1).State().End
	f.outcome = how
	delete(p.open, producer)
	marker := Span{Kind: AbortMarker, Producer: producer, Base: at, End: at + 1, First: f.first}
	if how == committed {
		marker.Kind = CommitMarker
	}
	if f.first == noRecord {
		marker.First = at
	}
	b := Batch{End: at + 1, AppendedAtMs: p.now.UnixMilli(), MaxTimestampMs: math.MinInt64, Spans: []Span{marker}}
	b.Base = at
	p.propose(p.log(1), b.Encode())
}

func (p *producers) stable() record.Offset {
	stable := p.log(1).State().End
	for _, f := range p.open {
		if f.first != noRecord {
			stable = min(stable, f.first)
		}
	}
	return max(stable, p.start)
}

const transactionKeys = 12

var transactionSeeds = flag.Int("transaction-seeds", 6, "the runs of the model of transactions")

func transactionKey(i int) []byte { return fmt.Appendf(nil, "key %d", i) }

func (p *producers) step(rng *rand.Rand) {
	l := p.log(1)
	switch n := rng.IntN(100); {
	case n < 45:
		shares := make([]share, 1+rng.IntN(3))
		for i := range shares {
			shares[i].producer = rng.Int64N(4)
			for range 1 + rng.IntN(3) {
				r := record.Record{Key: transactionKey(rng.IntN(transactionKeys)), Kind: record.Tombstone}
				if rng.IntN(4) > 0 {
					r.Kind, r.Value = record.Binary, fmt.Appendf(nil, "%*d", rng.IntN(900), rng.Uint64())
				}
				shares[i].records = append(shares[i].records, r)
			}
		}
		p.write(shares...)
	case n < 47:
		p.erase(transactionKey(rng.IntN(transactionKeys)))
	case n < 80:
		// Producer 3's transactions last longest.
		p.end([]int64{1, 1, 1, 2, 2, 2, 3}[rng.IntN(7)], []outcome{committed, aborted}[rng.IntN(2)])
	case n < 85:
		p.seal()
	case n < 93:
		p.now = p.now.Add(tombstoneRetention / 2)
		p.clean()
	case n < 95:
		p.start += record.Offset(rng.Int64N(int64(l.State().End-p.start)/2 + 1))
		p.propose(l, EncodeTrim(p.start))
		p.records = slices.DeleteFunc(p.records, func(r writtenRecord) bool { return r.Offset < p.start })
	case n < 97:
		must(p.copyLog(l, nil).Install(l, l.State().HardState))
	case n < 98:
		p.reopen()
	case n < 99:
		crashed := p.image()
		p.close()
		p.opts.Dir = crashed
		p.resume()
	default:
		p.rebuildIndex(rng)
	}
}

// erase takes a key's records whatever becomes of their transactions.
func (p *producers) erase(key []byte) {
	l := p.log(1)
	p.erasures++
	erasure := Erasure{Number: p.erasures, Key: HashOf(key), Before: l.State().End, End: l.State().End, AtMs: p.now.UnixMilli()}
	p.propose(l, erasure.Encode())
	p.records = slices.DeleteFunc(p.records, func(r writtenRecord) bool { return string(r.Key) == string(key) })
}

func (p *producers) resume() {
	p.rig.open()
	p.catchUp()
}

func (p *producers) rebuildIndex(rng *rand.Rand) {
	p.seal()
	sealed := p.sealedSegments()
	path := filepath.Join(sealed[rng.IntN(len(sealed))].Dir, index.FileName)
	p.close()
	check(p.t, os.Remove(path))
	p.resume()
	check(p.t, p.Repair(must(p.Verify())))
}

func (p *producers) compare(rng *rand.Rand) {
	p.t.Helper()
	l, stable := p.log(1), p.stable()
	if ends := l.Ends(); ends.Start != p.start || ends.Stable != stable {
		p.t.Fatalf("the ends are %+v, want %d and %d", ends, p.start, stable)
	}
	var got []record.Record
	for at := p.start; at < stable; {
		c := must(l.Read(at, stable, 1+rng.IntN(9), 1+rng.Int64N(3000)))
		if c.Next <= at {
			p.t.Fatalf("a read at %d did not move", at)
		}
		got, at = append(got, recordsOf(c)...), c.Next
	}
	p.followCompaction(got, stable)
	if len(got) > 0 && got[len(got)-1].Offset >= l.Ends().Readable {
		p.t.Fatalf("offset %d can be read, but the ends are %+v", got[len(got)-1].Offset, l.Ends())
	}
	wantAt, timeMs := stable, rng.Int64N(int64(stable)+1)
	if i := slices.IndexFunc(got, func(r record.Record) bool { return r.TimestampMs >= timeMs }); i >= 0 {
		wantAt = got[i].Offset
	}
	if at := must(l.OffsetAt(timeMs)); at != wantAt {
		p.t.Fatalf("OffsetAt(%d) = %d, want %d", timeMs, at, wantAt)
	}
	p.compareSpans()
	if p.kind != Plain {
		p.compareKeys(stable)
	}
}

// followCompaction takes from the model the committed records that the log has lost, provided that compaction may take them.
func (p *producers) followCompaction(got []record.Record, stable record.Offset) {
	p.t.Helper()
	newest, held := p.newest(stable), map[string]bool{}
	var kept []writtenRecord
	for _, want := range p.records {
		switch key := string(want.Key); {
		case want.outcome != committed || want.Offset >= stable:
			kept = append(kept, want)
		case len(got) > 0 && sameRecord(got[0], want.Record):
			kept, got, held[key] = append(kept, want), got[1:], true
		case len(got) > 0 && got[0].Offset < want.Offset:
			p.t.Fatalf("offset %d was read as committed", got[0].Offset)
		case !p.kind.Compacts():
			p.t.Fatalf("offset %d is missing", want.Offset)
		case newest[key] > want.Offset:
		case want.Kind != record.Tombstone || want.storedAtMs > p.now.Add(-tombstoneRetention).UnixMilli():
			p.t.Fatalf("offset %d is missing, the newest committed one of %q", want.Offset, key)
		case held[key]:
			p.t.Fatalf("%q came back when its tombstone at %d went", key, want.Offset)
		}
	}
	if len(got) > 0 {
		p.t.Fatalf("offset %d was read as committed", got[0].Offset)
	}
	p.records = kept
}

func (p *producers) newest(stable record.Offset) map[string]record.Offset {
	newest := map[string]record.Offset{}
	for _, r := range p.records {
		if r.outcome == committed && r.Offset < stable {
			newest[string(r.Key)] = r.Offset
		}
	}
	return newest
}

func (p *producers) compareKeys(stable record.Offset) {
	p.t.Helper()
	newest := p.newest(stable)
	for i := range transactionKeys {
		key := transactionKey(i)
		want, exists := newest[string(key)]
		if got, found, err := p.log(1).Newest(key); err != nil || found != exists || found && got != want {
			p.t.Fatalf("Newest(%q) = %d, %v, %v; want %d, %v", key, got, found, err, want, exists)
		}
		// The tables of a compacted log still have an erased record, and so may hold a key back for nothing.
		heldBack := slices.ContainsFunc(p.records, func(r writtenRecord) bool {
			return r.Offset >= stable && r.outcome != aborted && string(r.Key) == string(key)
		})
		if got := must(p.log(1).KeyHeldBack(key)); got != heldBack && (heldBack || p.erasures == 0) || heldBack && !p.log(1).MayHaveKeySince(key, stable) {
			p.t.Fatalf("whether %q is held back should be %v", key, heldBack)
		}
	}
}

// compareSpans reads as for a Kafka client, which must be told of each record that is not committed, and miss none that may yet be.
func (p *producers) compareSpans() {
	p.t.Helper()
	l := p.log(1)
	told := map[record.Offset]*ReadSpan{}
	for at, end := l.Bounds(); at < end; {
		c := must(l.ReadBatches(nil, at, end, 20, 5000))
		for _, r := range recordsOf(c) {
			told[r.Offset] = nil
			if i := slices.IndexFunc(c.Spans, func(s ReadSpan) bool { return s.Base <= r.Offset && r.Offset < s.End }); i >= 0 {
				told[r.Offset] = &c.Spans[i]
			}
		}
		at = c.Next
	}
	for _, r := range p.records {
		span, read := told[r.Offset]
		switch {
		case !read && r.outcome == aborted && p.kind.Compacts():
		case !read, span == nil && r.outcome != committed:
			p.t.Fatalf("offset %d, whose outcome is %d, was not read, or had no span", r.Offset, r.outcome)
		case span != nil && (span.First != r.first || span.Aborted != (r.outcome == aborted)):
			p.t.Fatalf("offset %d, whose outcome is %d, has the span %+v", r.Offset, r.outcome, span)
		}
	}
}

// stored counts the records and the markers that are left, committed or not.
func (p *producers) stored() (records, markers int) {
	start, end := p.log(1).Bounds()
	must(p.log(1).walk(start, end, anyTime, func(b *Batch) error {
		records += b.Count
		if b.IsMarker() {
			markers++
		}
		return nil
	}))
	return records, markers
}

func TestTransactionsAgainstAModel(t *testing.T) {
	t.Parallel()
	for seed := range *transactionSeeds {
		kind := []Kind{Compacted, Compacted, Plain, Compacted, Indexed, CompactedIndexed}[seed%6]
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			t.Parallel()
			p, rng := newProducers(t, kind), rand.New(rand.NewPCG(uint64(seed), 17))
			for range 150 {
				p.step(rng)
				p.compare(rng)
			}
			for producer := range int64(3) {
				p.end(producer+1, aborted)
			}
			p.pass(0)
			p.compare(rng)
			p.wantSound()
		})
	}
}

func put(producer int64, key string) share {
	return share{producer, []record.Record{{Key: []byte(key), Value: []byte("value")}}}
}

func TestCompactionCatchesUpWithALongTransaction(t *testing.T) {
	t.Parallel()
	p := newProducers(t, Compacted)
	p.write(put(0, "a"), put(0, "b"))
	p.seal()
	p.write(put(1, "a"), put(2, "b"))
	p.clean()
	p.clean()
	if records, _ := p.stored(); records != 4 {
		t.Fatalf("%d records are left while both transactions are open", records)
	}
	p.end(1, committed)
	p.end(2, aborted)
	p.write(put(0, "c"))
	p.clean()
	p.clean()
	p.compare(rand.New(rand.NewPCG(1, 1)))
	if records, markers := p.stored(); records != 3 || markers != 0 {
		t.Fatalf("%d records and %d markers are left", records, markers)
	}
}

func TestAMarkerStaysWhileAnEarlierSegmentNeedsIt(t *testing.T) {
	t.Parallel()
	p := newProducers(t, Compacted)
	p.write(put(1, "a"))
	p.seal()
	p.sealedSegments()[0].RetryAtMs = math.MaxInt64 // so that only the next one is rewritten
	p.write(put(1, "b"), put(2, "c"))
	p.end(1, committed)
	p.end(2, committed)
	p.clean()
	p.compare(rand.New(rand.NewPCG(1, 1)))
	if _, markers := p.stored(); markers != 1 {
		t.Fatalf("%d markers are left", markers)
	}
}

func TestEndedTransactionsLeaveNothingInTheState(t *testing.T) {
	t.Parallel()
	p := newProducers(t, Plain)
	plain := len(new(p.log(1).State()).append(nil))
	for producer := range int64(200) {
		p.write(put(producer+1, "a"))
		p.end(producer+1, aborted)
	}
	// Its numbers have grown by a byte or so.
	if size := len(new(p.log(1).State()).append(nil)); size > plain+12 {
		t.Fatalf("the state record has grown from %d bytes to %d", plain, size)
	}
}

func TestAReaderOutlivesTheRewriteThatTakesItsMarker(t *testing.T) {
	t.Parallel()
	p := newProducers(t, Compacted)
	p.write(put(0, "a"))
	p.write(put(1, "b"))
	p.end(1, committed)
	p.seal()
	var got []record.Record
	must(p.log(1).Scan(0, 3, nil, func(run record.Run) bool {
		if len(got) == 0 {
			p.clean()
		}
		got = append(got, recordsOf(Chunk{Runs: []record.Run{run}})...)
		return true
	}))
	if _, markers := p.stored(); markers != 0 || fmt.Sprint(offsetsOf(got)) != "[0 1]" {
		t.Fatalf("read %v, and %d markers are left", offsetsOf(got), markers)
	}
}

func TestAnUnreadableMarkerIsReportedAndNotGuessed(t *testing.T) {
	t.Parallel()
	p := newProducers(t, Plain)
	p.write(put(1, "a"))
	p.seal()
	p.end(1, committed)
	p.seal()
	path := filepath.Join(p.sealedSegments()[1].Dir, index.FileName)
	p.close()
	check(t, os.Remove(path))
	p.resume()
	if c, err := p.log(1).Read(0, 1, 1, 1); !errors.Is(err, ErrCorrupt) {
		t.Fatalf("read %d records, %v", c.Count, err)
	}
	check(t, p.Repair(must(p.Verify())))
	p.compare(rand.New(rand.NewPCG(1, 1)))
}
