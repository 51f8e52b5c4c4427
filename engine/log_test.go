package engine

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/brocklog/brock/internal/record"
)

// batches returns entries of two numbered records each.
func batches(first Index, term uint64, base record.Offset, count, valueBytes int) (entries []Entry) {
	for i := range count {
		at := base + record.Offset(2*i)
		entries = append(entries, Entry{Index: first + Index(i), Term: term, Data: encodeBatch(at, 1, numbered(at, 2, valueBytes))})
	}
	return entries
}

func wantTerms(t *testing.T, l *Log, want ...uint64) {
	t.Helper()
	compareEntries(t, l)
	floor, last := l.Span()
	var got []uint64
	for _, e := range must(l.Entries(floor+1, last+1, 1<<30)) {
		got = append(got, e.Term)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("terms %v, want %v", got, want)
	}
}

func TestConflictingTailIsReplaced(t *testing.T) {
	interruptions := map[string]func(*rig){
		"nothing": func(*rig) {},
		"roll":    (*rig).seal,
		"restart": func(r *rig) { r.close(); r.open() },
		"crash":   func(r *rig) { r.opts.Dir = r.image(); r.close(); r.open() },
	}
	for first, before := range interruptions {
		for second, after := range interruptions {
			t.Run(first+" then "+second, func(t *testing.T) {
				t.Parallel()
				r := newRig(t)
				l := r.create(1, Plain)
				r.commit(Update{Log: l, Entries: batches(2, 1, 0, 2, 20)})
				check(t, l.Apply(3, nil))
				r.commit(Update{Log: l, Entries: batches(4, 1, 4, 4, 3000)})
				before(r)
				wantTerms(t, r.log(1), 1, 1, 1, 1, 1, 1)

				hard := HardState{Term: 2, Vote: 7, Commit: 4}
				r.commit(Update{Log: r.log(1), Entries: batches(5, 2, 6, 1, 50), HardState: &hard})
				after(r)
				l = r.log(1)
				wantTerms(t, l, 1, 1, 1, 2)
				if got := l.State().HardState; got != hard {
					t.Fatalf("hard state %+v, want %+v", got, hard)
				}
				wantNumbered(t, l, 0, 4)

				check(t, l.Apply(5, nil))
				r.fill(l, 1, 2, 60)
				r.reopen()
				records, _ := readAll(t, r.log(1))
				var sizes []int
				for _, rec := range records {
					sizes = append(sizes, len(rec.Value))
				}
				if want := []int{20, 20, 20, 20, 3000, 3000, 50, 50, 60, 60}; !slices.Equal(sizes, want) {
					t.Fatalf("values of %v bytes, want %v", sizes, want)
				}
				r.wantSound()
			})
		}
	}
}

func TestCommitLargerThanOneTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	small, nearlyInline, large := r.create(1, Plain), r.create(2, Plain), r.create(3, Plain)
	r.commit(Update{Log: small, Entries: batches(2, 1, 0, 15_000, 0)},
		Update{Log: nearlyInline, Entries: batches(2, 1, 0, 3000, 470)},
		Update{Log: large, Entries: batches(2, 1, 0, 1, record.MaxRequestBytes/2)})
	r.seal()
	r.reopen()
	wantNumbered(t, r.log(1), 0, 30_000)
	wantNumbered(t, r.log(2), 0, 6000)
	wantNumbered(t, r.log(3), 0, 2)
}

func TestApplyRefusesABatchAtTheWrongOffset(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.commit(Update{Log: l, Entries: batches(2, 1, 5, 1, 0)})
	if err := l.Apply(2, nil); !errors.Is(err, ErrCorrupt) || l.State().End != 0 {
		t.Fatalf("Apply = %v, end %d", err, l.State().End)
	}
}

func TestStateSurvivesRestartAndCopy(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.produce(l, numbered(0, 3, 0), Receipt{Transaction: TransactionMark{Source: 2, Index: 41}})
	r.propose(l, EncodeFence(6))
	r.propose(l, EncodeTrim(1))
	r.commit(Update{Log: l, Entries: []Entry{{Index: 5, Term: 1, Membership: true, Data: []byte{0xff}}}})
	check(t, l.Apply(5, &Membership{Voters: []uint64{1, 2}, Learners: []uint64{3}}))
	r.reopen()
	copied := must(newRig(t).copyLog(r.log(1), nil).Install(nil, HardState{Term: 4, Vote: 2}))
	for _, l := range []*Log{r.log(1), copied} {
		s := l.State()
		if got := fmt.Sprint(s.Mark(1), s.Mark(2), s.Fence, s.Applied, s.Membership); got != "0 41 6 5 {[1 2] [3]}" {
			t.Errorf("state: %s", got)
		}
		wantNumbered(t, l, 1, 3)
	}
	if s := copied.State(); s.HardState != (HardState{4, 2, 5}) || s.Floor != 5 || s.FloorTerm != 1 {
		t.Errorf("the copy's state: %+v", s)
	}
}

func TestDroppedLogStaysGone(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Compacted)
	r.fill(l, 3, 2, 0)
	r.seal()
	check(t, r.Drop([]*Log{l}))
	r.clean()
	r.commit(Update{Log: l, Entries: batches(5, 1, 6, 1, 0)})

	_, read := l.Read(0, 6, 1, 1)
	_, term := l.Term(2)
	_, entries := l.Entries(2, 3, 1)
	_, _, newest := l.Newest(nil)
	_, export := l.Export(0)
	for i, err := range []error{read, term, entries, newest, export, l.Apply(4, nil)} {
		if !errors.Is(err, ErrDropped) {
			t.Errorf("call %d on a dropped log: %v", i, err)
		}
	}
	r.opts.Dir = r.image()
	r.reopen()
	if len(r.Logs()) != 0 || r.create(2, Plain).id <= l.id {
		t.Fatal("the dropped log, or its number, came back")
	}
}

func TestNewestReceiptOfAKeyWins(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	var newest Receipt
	want := func(l *Log) {
		t.Helper()
		if got, found, err := l.FindReceipt(&Probe{Key: newest.Key}, 0); got != newest || !found {
			t.Fatalf("FindReceipt = %+v, %v, %v; want %+v", got, found, err, newest)
		}
	}
	for i := range byte(6) {
		newest = Receipt{Key: Hash{1}, Request: Hash{i, 1}, ExpiresMs: 1 << 60}
		r.produce(l, numbered(l.State().End, 1, 0), Receipt{Key: Hash{1}, Request: Hash{i}, ExpiresMs: 1 << 60}, newest)
		want(l)
		want(must(newRig(t).copyLog(l, nil).Install(nil, HardState{})))
		if i%2 == 1 {
			r.seal()
			want(l)
		}
	}
	r.propose(l, EncodeTrim(6))
	r.clean()
	if r.onDisk(valueAt(5)) {
		t.Fatal("the records were not removed")
	}
	want(l)
}

func TestProbeFindsASourcesLastTransaction(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	var probe Probe
	for i, source := range []int{2, 3, 2} {
		want := Receipt{Transaction: TransactionMark{Source: source, Index: Index(40 + i)}, First: l.State().End, ExpiresMs: 1 << 60}
		r.produce(l, numbered(want.First, 2, 0), want)
		r.seal()
		probe.Aim(&Receipt{Transaction: TransactionMark{Source: source, Index: 99}})
		if got, found, err := l.FindReceipt(&probe, 0); got != want || !found {
			t.Fatalf("FindReceipt = %+v, %v, %v; want %+v", got, found, err, want)
		}
		copied := must(newRig(t).copyLog(l, nil).Install(nil, HardState{}))
		var fresh Probe
		fresh.Aim(&want)
		if got, _, err := copied.FindReceipt(&fresh, 0); got != want {
			t.Fatalf("in a copy: %+v, %v; want %+v", got, err, want)
		}
	}
}
