package engine

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/twin"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

func wantCorruptOrNil(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, problem.ErrNewerFormat) {
		t.Fatalf("bad bytes gave %v, which is marked neither as damage nor as newer", err)
	}
	return err == nil
}

func FuzzEntry(f *testing.F) {
	for _, data := range [][]byte{encodeBatch(7, 1, numbered(7, 3, 0), Receipt{First: 7, Transaction: TransactionMark{Source: 1}}), EncodeTrim(9), EncodeFence(4), nil} {
		f.Add(Entry{Term: 3, Data: data}.Append(nil))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := entry.Parse(1, body)
		if !wantCorruptOrNil(t, err) {
			return
		}
		c, err := entry.ParseCommand(Compacted, e)
		if !wantCorruptOrNil(t, err) {
			return
		}
		if err := (&State{End: c.Batch.Base}).apply(1, &c); err != nil {
			t.Fatal(err)
		}
		segment.NewPool(segment.Config{}).Listed(catalogue.Listing{}).AddEntry(1, Compacted, e, &c, 0)
		b := &c.Batch
		if c.Op != entry.OpBatch || !b.Consistent() {
			return
		}
		if again := must(entry.ParseCommand(Plain, Entry{Data: b.Encode()})); !reflect.DeepEqual(again, c) {
			t.Fatalf("%+v came back as %+v", c, again)
		}
		// A read from the middle and a rewrite from there must agree.
		middle := b.Base + (b.End-b.Base)/2
		read := collector{Chunk: Chunk{Next: middle}, end: b.End, maxRecords: 1 << 30, maxBytes: 1 << 40, keep: bytes.Clone}
		_ = read.take(b)
		kept := must(b.Filter(middle, nil))
		if !kept.Consistent() || !slices.EqualFunc(recordsOf(read.Chunk), recordsOf(Chunk{Runs: []record.Run{kept.Run}}), sameRecord) {
			t.Fatalf("read %+v, but kept %+v", read, kept)
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add((&State{Name: 9, Kind: Compacted, Applied: 3, Last: 4, End: 8, Marks: []Index{2}, Membership: Membership{Voters: []uint64{1, 2}}}).append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		s, err := parseState(b)
		if !wantCorruptOrNil(t, err) {
			return
		}
		again, snapshot, err := ParseHeader((&Export{State: s}).Header(b))
		if err != nil || !reflect.DeepEqual(again, s) || !bytes.Equal(snapshot, b) {
			t.Fatalf("%+v came back as %+v, %v", s, again, err)
		}
	})
}

func FuzzImportPage(f *testing.F) {
	r := newRig(f)
	l := r.create(1, Compacted)
	r.produce(l, numbered(0, 3, 0), Receipt{ExpiresMs: 1 << 60})
	r.fill(l, 1, 2, 0)
	x := must(l.Export(0))
	page := must(x.Next())
	x.Close()
	f.Add(page)
	f.Add(page[:len(page)-1])
	f.Add(slices.Concat(page, page))
	f.Fuzz(func(t *testing.T, page []byte) {
		m := r.Import(x.State, nil)
		defer m.Abort()
		if !wantCorruptOrNil(t, m.Add(page)) {
			return
		}
		check(t, m.Finish())
		copied := must(m.Install(nil, HardState{}))
		if records, damage := readAll(t, copied); damage != nil || sizeOf(records) != copied.SizeBytes() {
			t.Fatalf("an accepted page reads as %+v, %v", records, damage)
		}
		check(t, r.Drop([]*Log{copied}))
		check(t, r.Clean(t.Context(), Cleaning{Now: r.now}))
	})
}

func FuzzTwinFile(f *testing.F) {
	f.Add([]byte("content"), uint16(3), uint16(40))
	f.Add([]byte("content"), uint16(20), uint16(16))
	path := filepath.Join(f.TempDir(), "twin")
	f.Fuzz(func(t *testing.T, content []byte, flip, cut uint16) {
		if len(content) == 0 {
			return
		}
		check(t, twin.Write(path, content))
		size := 2*len(content) + 16
		flipByte(t, path, int64(int(flip)%size))
		if got, whole, err := twin.Read(path); err != nil || whole || !bytes.Equal(got, content) {
			t.Fatalf("after one flip: %q, %v, %v", got, whole, err)
		}
		check(t, os.Truncate(path, int64(int(cut)%size)))
		if got, _, err := twin.Read(path); wantCorruptOrNil(t, err) && !bytes.Equal(got, content) {
			t.Fatalf("after a cut too: %q", got)
		}
	})
}
