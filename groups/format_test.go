package groups

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

var writeFormat = flag.Bool("write-format", false, "write testdata for a new format version")

var sampleCursor = &cursor{cluster: 7, group: "g", member: "a", session: 1, stateIndex: 1, rotation: 3, parts: []cursorPart{
	{topic: "T1", index: 0, epoch: 1, prior: 2, from: 2, next: 9, hasRecords: true},
	{topic: "T1", index: 2, epoch: 1, prior: 4, from: 6, next: 6},
}}

// sampleLog has every kind of entry, and leaves something in every part of the state.
func sampleLog() (entries [][]byte) {
	orders, events := topicRef{"T1", "orders", 3}, topicRef{"T2", "events", 1}
	topics := []subscribedTopic{{orders, []record.Offset{2, 3, 4}}}
	outputs := []output{{"T2", 1, []cluster.Share{{Run: record.Run{Count: 1, Data: []byte("run")}, SizeBytes: 3, MaxTimestampMs: -5}}}}
	for i, cmd := range []command{
		&updateMember{group: "g", member: "a", topics: topics, sessionTimeout: time.Minute},
		&transact{sampleCursor, &cluster.Idempotency{Key: [16]byte{1}, Request: [16]byte{2}}, outputs},
		&finish{2, []stored{{1, []int64{40}}}},
		&commit{"g", sampleCursor, false, []position{{orders, 0, 9, "note"}}},
		&updateMember{group: "g", member: "b", topics: topics},
		&release{"g", []move{{"T1", 2, 5}}},
		&updateMember{group: "g", member: "c", topics: topics},
		&expire{"g", []expiredMember{{"b", 5}}},
		&leave{group: "g", member: "c"},
		&reset{"h", []position{{events, 0, 11, ""}, {orders, 1, 1, ""}}},
		&syncTopics{"h", []meta.TopicID{"T1"}, []topicRef{{"T2", "events", 2}}},
		&reset{"gone", []position{{events, 0, 1, ""}}},
		&deleteGroup{"gone"},
		&updateMember{group: "g", member: "d", topics: topics},
		&transact{outputs: outputs},
	} {
		entries = append(entries, encodeEntry(cmd, int64(1000*i)))
	}
	return entries
}

func replay(t testing.TB, entries [][]byte) *state {
	s := newState()
	for i, entry := range entries {
		cmd, atMs, err := decodeEntry(entry)
		if err == nil {
			err = s.apply(uint64(i+1), atMs, cmd).err
		}
		if err != nil {
			t.Fatalf("entry %d: %v", i+1, err)
		}
	}
	return s
}

// readFormatSample returns the state in a version's file, which holds a log, an entry a line, and then the snapshot that it must lead to.
func readFormatSample(t *testing.T, version int, log [][]byte) *state {
	path := fmt.Sprintf("testdata/format-%d.hex", version)
	if *writeFormat && version == formatVersion {
		var text string
		for _, b := range append(log, replay(t, log).snapshot()) {
			text += hex.EncodeToString(b) + "\n"
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var lines [][]byte
	for line := range strings.FieldsSeq(string(text)) {
		b, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, b)
	}
	restored, err := restore(lines[len(lines)-1])
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(replay(t, lines[:len(lines)-1]).snapshot(), restored.snapshot()) {
		t.Error("the stored entries no longer lead to the stored snapshot")
	}
	return restored
}

func TestStoredFormatStaysReadable(t *testing.T) {
	restored := readFormatSample(t, firstFormat, sampleLog())
	if p := restored.groups["g"].partition("T1", 0); p.offset != 9 || p.metadata != "note" || p.owner.name != "a" {
		t.Errorf("orders/0 is %+v", p)
	}
	if l := restored.ledger; len(l.unfinished) != 1 || l.receipts[[16]byte{1}].stored[0].Firsts[0] != 40 {
		t.Errorf("the ledger is %+v", l)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	newer := []byte{formatVersion + 1, 0, 0}
	if _, _, err := decodeEntry(newer); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("entry: %v", err)
	}
	if _, err := restore(newer); !errors.Is(err, problem.ErrNewerFormat) {
		t.Errorf("snapshot: %v", err)
	}
}

func TestUnreadableEntryHaltsTheReplica(t *testing.T) {
	good := sampleLog()[0]
	for name, c := range map[string]struct {
		entry []byte
		newer bool
	}{
		"a newer format":  {[]byte{formatVersion + 1, 0, 0}, true},
		"a newer kind":    {[]byte{formatVersion, 0, byte(kindNoteOffsets + 1)}, true},
		"a cut entry":     {good[:len(good)-1], false},
		"bytes left over": {append(slices.Clone(good), 0), false},
	} {
		replica := New(Config{Logger: slog.New(slog.DiscardHandler)}).Service(new(cluster.ServiceLog)).(*coordinator)
		refusal, _ := replica.Apply(1, c.entry).(cluster.Undecodable)
		replica.Apply(2, good)
		if refusal.Err == nil || errors.Is(refusal.Err, problem.ErrNewerFormat) != c.newer {
			t.Errorf("%s: %v", name, refusal.Err)
		}
		if replica.state.index != 0 || replica.Snapshot() != nil {
			t.Errorf("%s was skipped", name)
		}
	}
}

func TestCursorThatRepeatsAPartitionIsRefused(t *testing.T) {
	for _, parts := range [][]cursorPart{{{topic: "A"}, {topic: "A"}}, {{topic: "A"}, {topic: "B"}, {topic: "A"}}} {
		cur := &cursor{group: "g", parts: parts}
		if _, err := parseCursor(cur.String(), "g", ""); !problem.Is(err, problem.InvalidRequest) {
			t.Errorf("%+v: %v", parts, err)
		}
	}
}

func TestDamagedCursorIsRefused(t *testing.T) {
	text := sampleCursor.String()
	if got, err := parseCursor(text, "g", "a"); err != nil || !reflect.DeepEqual(got, sampleCursor) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range text {
		for _, bad := range []string{text[:i], text[:i] + string(text[i]^1) + text[i+1:]} {
			if _, err := parseCursor(bad, "g", "a"); !problem.Is(err, problem.InvalidRequest) {
				t.Errorf("%q: %v", bad, err)
			}
		}
	}
}

func TestCursorStaysSmall(t *testing.T) {
	cur := &cursor{group: "billing", member: "worker-1"}
	for i := range 512 {
		cur.parts = append(cur.parts, cursorPart{topic: "01JD0000000000000000000000", index: i, epoch: 1 << 30, prior: 1e8, from: 1e8, next: 1e8})
	}
	if n := len(cur.String()); n >= 4000 {
		t.Errorf("a cursor of 512 partitions is %d bytes", n)
	}
}

// The fuzzer cannot guess a checksum, so it also gets to write the fields directly.
func FuzzCursor(f *testing.F) {
	f.Add([]byte(sampleCursor.String()))
	f.Add(encode(func(c *codec) { codeCursor(c, sampleCursor) }))
	f.Fuzz(func(t *testing.T, b []byte) {
		_, _ = parseCursor(string(b), "g", "")
		cur := new(cursor)
		if decode(b, func(c *codec) { codeCursor(c, cur) }) != nil {
			return
		}
		if !cur.namesEachPartitionOnce() {
			if decodeCursor(cur.String()) != nil {
				t.Fatalf("%+v was taken", cur)
			}
		} else if again, err := parseCursor(cur.String(), cur.group, cur.member); err != nil || !reflect.DeepEqual(again, cur) {
			t.Fatalf("%+v came back as %+v, %v", cur, again, err)
		}
		s := replay(t, sampleLog())
		_, _ = s.groups[cur.group].observeCursor(cur, time.Time{})
		_, _ = s.planPoll(cur)
		requireSound(t, s, &commit{group: cur.group, cursor: cur, whole: true})
		requireSound(t, s, &transact{cursor: cur})
	})
}

func FuzzEntry(f *testing.F) {
	for _, entry := range sampleLog() {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if cmd, _, err := decodeEntry(b); err == nil {
			requireSound(t, replay(t, sampleLog()), cmd)
		}
	})
}

// requireSound applies cmd, and fails if a refusal changed something, or the state can no longer be stored.
func requireSound(t *testing.T, s *state, cmd command) {
	s.index++
	before := s.snapshot()
	if out := s.apply(s.index, s.nowMs, cmd); out.err != nil && !bytes.Equal(before, s.snapshot()) {
		t.Fatalf("%+v changed the state, and failed with: %v", cmd, out.err)
	}
	if restored, err := restore(s.snapshot()); err != nil || restored.bytes != s.bytes {
		t.Fatalf("after %+v the snapshot does not restore: %v", cmd, err)
	}
}

func FuzzSnapshot(f *testing.F) {
	f.Add(newState().snapshot())
	f.Add(replay(f, sampleLog()).snapshot())
	f.Fuzz(func(t *testing.T, b []byte) {
		s, err := restore(b)
		if err != nil {
			return
		}
		again, err := restore(s.snapshot())
		if err != nil || !bytes.Equal(again.snapshot(), s.snapshot()) {
			t.Fatalf("the snapshot does not survive a second trip: %v", err)
		}
		for _, g := range s.groups {
			g.dueEntries(time.Time{}, time.Time{})
			s.rebalance(g)
		}
	})
}
