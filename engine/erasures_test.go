package engine

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

const secretText = "what ada bought"

func ofKey(key, value string) record.Record {
	return record.Record{Key: []byte(key), Value: []byte(value)}
}

func (r *rig) erase(l *Log, key string, only HeaderMatch) {
	r.t.Helper()
	end := l.State().End
	erasure := Erasure{Number: l.Erasures().Last + 1, Key: HashOf([]byte(key)), Only: only, Before: end, End: end, AtMs: r.now.UnixMilli()}
	r.propose(l, erasure.Encode())
}

func wantOffsets(t *testing.T, l *Log, want ...record.Offset) {
	t.Helper()
	records, damage := readAll(t, l)
	if got := offsetsOf(records); !slices.Equal(got, want) || damage != nil {
		t.Fatalf("the log shows the offsets %v, with damage %v; want %v", got, damage, want)
	}
}

// erasedAda leaves a log whose erased records lie in two sealed segments and the active one. It shows the offsets 1, 4 and 6.
func erasedAda(r *rig) {
	l := r.create(1, Plain)
	r.produce(l, []record.Record{ofKey("ada", secretText), ofKey("bob", "kept")})
	r.seal()
	r.produce(l, []record.Record{ofKey("ada", secretText), ofKey("ada", secretText)})
	r.seal()
	r.produce(l, []record.Record{{Value: []byte("keyless")}, ofKey("ada", secretText)})
	r.erase(l, "ada", HeaderMatch{})
	r.produce(l, []record.Record{ofKey("ada", "later")})
}

func (r *rig) wantPurged() {
	r.t.Helper()
	if r.onDisk(secretText) {
		r.t.Fatal("the erased records are still on the disk")
	}
	for _, l := range r.Logs() {
		if status := l.Erasures(); status.Pending > 0 || l.erasures != nil {
			r.t.Fatalf("log %d still has erasures: %+v", l.id, status)
		}
	}
}

func TestErasureHidesAtOnceAndThenLeavesTheDisk(t *testing.T) {
	r := newRig(t)
	erasedAda(r)
	wantOffsets(t, r.log(1), 1, 4, 6)
	if !r.onDisk(secretText) {
		t.Fatal("the test cannot see the records on the disk")
	}
	r.reopen()
	wantOffsets(t, r.log(1), 1, 4, 6)

	elsewhere := newRig(t)
	copied := must(elsewhere.copyLog(r.log(1), nil).Install(nil, HardState{}))
	wantOffsets(t, copied, 1, 4, 6)
	elsewhere.wantPurged()
	if last := copied.Erasures().Last; last != 1 {
		t.Fatalf("the copy has erasure %d", last)
	}

	r.clean()
	r.wantPurged()
	r.reopen()
	wantOffsets(t, r.log(1), 1, 4, 6)
	r.wantSound()
}

func TestErasureSurvivesACrashAtEachStepOfItsPurge(t *testing.T) {
	t.Parallel()
	steps, images := crashImages(t, erasedAda, (*rig).clean)
	if !slices.Contains(steps, "segment removed") {
		t.Fatalf("the steps are %q", steps)
	}
	for i, image := range images {
		t.Run(steps[i], func(t *testing.T) {
			r := openRig(t, testOptions(image))
			r.catchUp()
			wantOffsets(t, r.log(1), 1, 4, 6)
			r.clean()
			wantOffsets(t, r.log(1), 1, 4, 6)
			r.wantPurged()
			r.close()
		})
	}
}

func TestErasuresWaitAndShareOneRewriteOfOnlyTheirSegments(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	for range 3 {
		r.fill(l, 5, 100, 1000)
		r.seal()
	}
	before := r.sealedIDs()
	for i := range 50 {
		r.erase(l, fmt.Sprint("key ", 500+i), HeaderMatch{})
		r.clean()
	}
	if got := r.sealedIDs(); !slices.Equal(got, before) || l.Erasures().Pending != 50 {
		t.Fatalf("before the wait was over, the segments went from %v to %v, with %+v", before, got, l.Erasures())
	}
	r.now = r.now.Add(MaxDeadAge)
	r.clean()
	after := r.sealedIDs()
	if after[0] != before[0] || after[1] == before[1] || after[2] != before[2] {
		t.Fatalf("the segments went from %v to %v, but only the second had erased records", before, after)
	}
	records, _ := readAll(t, l)
	wantIntact(t, records)
	if len(records) != 1450 || r.onDisk(valueAt(549)) || !r.onDisk(valueAt(550)) {
		t.Fatalf("%d records are left", len(records))
	}
	r.wantPurged()
}

func TestErasureTakesTheCopiesOfEntriesThatRaftReplaced(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	unacknowledged := encodeBatch(0, r.now.UnixMilli(), []record.Record{ofKey("ada", secretText+string(make([]byte, 64<<10)))})
	r.commit(Update{Log: l, Entries: []Entry{{Index: 2, Term: 1, Data: unacknowledged}}})
	r.commit(Update{Log: l, Entries: batches(2, 1, 0, 1, 400<<10)})
	r.catchUp()
	r.seal()
	r.erase(l, "ada", HeaderMatch{})
	if !r.onDisk(secretText) {
		t.Fatal("the test cannot see the replaced entry on the disk")
	}
	r.pass(MaxDeadAge)
	r.wantPurged()
}

func TestErasureOutlivesTheRetentionOfItsOwnSegment(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.fill(l, 5, 100, 1000)
	r.seal()
	r.erase(l, "key 499", HeaderMatch{})
	r.seal()
	// The floor passes the erasure's entry, which is all that its segment has, before the purge is due.
	check(t, l.commitEdit(floor{index: l.State().Applied, term: 1}.setIn))
	r.propose(l, EncodeTrim(10))
	r.clean()
	r.reopen()
	if records, damage := readAll(t, r.log(1)); len(records) != 489 || damage != nil || r.log(1).Erasures().Pending != 1 {
		t.Fatalf("%d records, damage %v, %+v", len(records), damage, r.log(1).Erasures())
	}
}

func TestRetentionDoesNotPassTheGapOfAnErasure(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.produce(l, []record.Record{ofKey("bob", "expires")})
	r.now = r.now.Add(time.Hour)
	r.produce(l, []record.Record{ofKey("ada", secretText)})
	r.erase(l, "ada", HeaderMatch{})
	r.clean()
	r.wantPurged()
	r.propose(l, nil)
	for _, what := range []string{"an entry with no records", "a young batch"} {
		if start := l.ExpiredBefore(r.now.UnixMilli()); start != 1 {
			t.Fatalf("with %s behind the gap, the log would start at %d", what, start)
		}
		r.produce(l, []record.Record{ofKey("bob", "kept")})
	}
}

func TestErasureOfACompactedLogIgnoresItsLag(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Compacted)
	r.produce(l, []record.Record{ofKey("bob", "old"), ofKey("ada", secretText), ofKey("bob", "new")})
	r.erase(l, "ada", HeaderMatch{})
	if _, found, err := l.Newest([]byte("ada")); found || err != nil {
		t.Fatalf("the erased key has a newest record: %v", err)
	}
	cleaning := r.cleaning()
	rule := cleaning.Rules[l]
	rule.YoungFrom = l.FirstIndexStoredSince(r.now.Add(-time.Hour).UnixMilli())
	cleaning.Rules[l] = rule
	check(t, r.Clean(t.Context(), cleaning))
	r.wantPurged()
	wantOffsets(t, l, 0, 2)
	r.clean()
	wantOffsets(t, l, 2)
}

func TestNarrowedErasureSparesOtherRecordsOfTheKey(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	from := func(source, value string) record.Record {
		letter := ofKey("ada", value)
		letter.Headers = []record.Header{{Name: []byte("source"), Value: []byte(source)}}
		return letter
	}
	r.produce(l, []record.Record{from("orders/0", secretText), from("orders2/0", "kept"), ofKey("ada", "kept")})
	r.erase(l, "ada", HeaderMatch{Name: "source", Prefix: "orders/"})
	wantOffsets(t, l, 1, 2)
	r.clean()
	r.wantPurged()
	wantOffsets(t, l, 1, 2)
}

func TestUnreadableErasureFailsReadsUntilARepair(t *testing.T) {
	r := newRig(t)
	erasedAda(r)
	r.erase(r.log(1), "bob", HeaderMatch{})
	r.close()
	hash := HashOf([]byte("bob"))
	flipAt(t, r.opts.Dir, "*.sst", string(hash[:]))
	r.open()
	l := r.log(1)
	_, readErr := l.Read(0, 2, 10, 1<<20)
	_, exportErr := l.Export(0)
	if !errors.Is(readErr, ErrCorrupt) || !errors.Is(exportErr, ErrCorrupt) || !l.Damaged() {
		t.Fatalf("a read gave %v, and an export %v", readErr, exportErr)
	}
	check(t, r.Repair(must(r.Verify())))
	r.reopen()
	r.wantSound()
}
