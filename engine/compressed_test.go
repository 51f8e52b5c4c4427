package engine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/internal/record"
)

// produceShares stores the shares as one batch, as a leader merges them, each compressed if that pays.
func (r *rig) produceShares(l *Log, shares ...[]record.Record) {
	r.t.Helper()
	b := Batch{AppendedAtMs: r.now.UnixMilli()}
	b.Base = l.State().End
	var parts [][]byte
	for _, records := range shares {
		var run record.Run
		for i := range records {
			run.Data = record.Append(run.Data, &records[i], 0)
			b.SizeBytes += int64(records[i].Size())
			b.MaxTimestampMs = max(b.MaxTimestampMs, records[i].TimestampMs)
		}
		run.Compress()
		b.Count += len(records)
		parts = append(parts, run.Data)
	}
	b.End = b.Base + record.Offset(b.Count)
	r.propose(l, b.Append(nil, parts...))
}

func storedBytesOf(l *Log) (total int64) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extents() {
		total += x.StoredBytes
	}
	return total
}

func TestCompressedBatchesReadAsPlainOnesDo(t *testing.T) {
	r := newRig(t)
	plain, compressed := r.create(1, Plain), r.create(2, Plain)
	for range 3 {
		at := plain.State().End
		shares := [][]record.Record{numbered(at, 2, 20), numbered(at+2, 900, 200), numbered(at+902, 1, 20), numbered(at+903, 2, 100_000), numbered(at+905, 3, 20)}
		shares[3][1].Value = []byte(noise.Text(100_000))
		for i := range shares[1] {
			shares[1][i].Origin = record.Origin{Codec: record.LZ4, BeginsBatch: i%600 == 0}
		}
		r.produceShares(compressed, shares...)
		r.produce(plain, slices.Concat(shares...))
	}
	if small, large := storedBytesOf(compressed), storedBytesOf(plain); small > large/2 {
		t.Fatalf("%d bytes are stored in place of %d", small, large)
	}

	random := rand.New(rand.NewPCG(1, 2))
	end := plain.State().End
	for range 400 {
		read := (*Log).ReadInto
		if random.IntN(2) == 0 {
			read = (*Log).ReadBatches
		}
		from := record.Offset(random.Int64N(int64(end)))
		to := min(end, from+1+record.Offset(random.Int64N(int64(end))))
		maxRecords, maxBytes := 1<<random.IntN(13), int64(1)<<random.IntN(22)
		want, got := must(read(plain, nil, from, to, maxRecords, maxBytes)), must(read(compressed, nil, from, to, maxRecords, maxBytes))
		sameSums := got.Count == want.Count && got.SizeBytes == want.SizeBytes && got.Next == want.Next
		if !sameSums || !slices.EqualFunc(recordsOf(got), recordsOf(want), sameRecord) {
			t.Fatalf("[%d, %d) within %d records and %d bytes: %d records up to %d, want %d up to %d", from, to, maxRecords, maxBytes, got.Count, got.Next, want.Count, want.Next)
		}
	}
	if at := must(compressed.OffsetAt(1500)); at != 1500 {
		t.Errorf("the search by time found %d", at)
	}
	r.reopen()
	r.wantSound()
}

func TestRewritesAndCopiesKeepBatchesCompressed(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Compacted)
	r.produceShares(l, numbered(0, 2000, 200))
	var updates, want []record.Record
	for i, first := range numbered(0, 2000, 200) {
		if i%3 != 0 {
			first.Offset = record.Offset(2000 + len(updates))
			updates = append(updates, first)
		} else if i >= 500 {
			want = append(want, first)
		}
	}
	want = append(want, updates...)
	r.produceShares(l, updates)
	r.propose(l, EncodeTrim(500))
	r.pass(2 * MaxDeadAge)

	other := newRig(t)
	for _, log := range []*Log{l, must(other.copyLog(l, nil).Install(nil, HardState{}))} {
		got, damage := readAll(t, log)
		if damage != nil || !slices.EqualFunc(got, want, sameRecord) {
			t.Fatalf("%d records and damage %v, want %d", len(got), damage, len(want))
		}
		if stored := storedBytesOf(log); stored > int64(len(want))*200/4 {
			t.Errorf("%d records take %d bytes", len(want), stored)
		}
	}
}
