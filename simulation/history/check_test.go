package history

import (
	"slices"
	"testing"
)

var in, out, state = Partition{"in", 0}, Partition{"out", 0}, Partition{"state", 0}

// sound is a small run in which every promise holds.
func sound() *History {
	a := Record{Position{in, 0}, Content{ID: "a", Key: "k"}}
	b := Record{Position{in, 1}, Content{ID: "b", Key: "k"}}
	x := Record{Position{out, 0}, Content{ID: "x", Key: "k", Source: "a"}}
	y := Record{Position{out, 1}, Content{ID: "y", Key: "k", Source: "b"}}
	set := Record{Position{state, 0}, Content{ID: "set", Key: "s"}}
	del := Record{Position{state, 1}, Content{ID: "del", Key: "s", Tombstone: true}}
	done := func(span Span, r Record) Write {
		return Write{Span: span, Outcome: Done, Sent: []Content{r.Content}, Placed: []Position{r.At}}
	}
	logs := func() []Log {
		return []Log{{in, 0, 2, []Record{a, b}}, {out, 0, 2, []Record{x, y}}, {state, 0, 2, nil}}
	}
	return &History{
		Policies: map[string]Policy{"in": Kept, "out": Kept, "state": Compacted}, Input: "in", Output: "out",
		Writes: []Write{
			done(Span{1, 2}, a), done(Span{3, 4}, b),
			{Span: Span{7, 8}, Outcome: Unknown, Sent: []Content{x.Content, y.Content}, Transaction: true},
			done(Span{1, 2}, set), done(Span{3, 4}, del),
		},
		Reads:      []Read{{Span{5, 6}, a.At, 2, 2, []Record{a, b}}},
		Deliveries: []Delivery{{Span{5, 6}, "g", []Record{a, b}}},
		Commits:    []Commit{{Span{7, 8}, "g", Position{in, 2}}, {Span{9, 10}, "g", Position{in, 2}}},
		Appends: []Append{
			{Span{1, 2}, Unknown, "a", 0, 0}, {Span{1, 2}, Unknown, "never", 0, 0},
			{Span{3, 4}, Failed, "late", 0, 1}, {Span{5, 6}, Done, "", 0, 1},
		},
		Marks: []Mark{
			{Span{1, 2}, Done, false, 3}, {Span{3, 4}, Unknown, false, 5},
			{Span{5, 6}, Done, true, 3}, {Span{7, 8}, Failed, false, 4}, {Span{9, 10}, Done, true, 5},
		},
		CaughtUp: true, Final: logs(), Replicas: map[string][]Log{"node 1": logs()},
	}
}

func TestSoundHistoryPasses(t *testing.T) {
	if violations := sound().Check(); len(violations) > 0 {
		t.Fatal(violations)
	}
}

func TestEachBrokenPromiseIsFound(t *testing.T) {
	dropLast := func(log *Log) { log.Records, log.End = log.Records[:1], 1 }
	for _, c := range []struct {
		rule  string
		spoil func(*History)
	}{
		{"recovery", func(h *History) { h.Final = nil }},
		{"lost", func(h *History) { dropLast(&h.Final[0]) }},
		{"lost", func(h *History) { h.Final[0].Start, h.Final[0].Records = 2, nil }},
		{"lost", func(h *History) { h.Writes = h.Writes[:4] }},
		{"duplicate", func(h *History) { h.Final[0].Records[1].ID = "a" }},
		{"diverged", func(h *History) { h.Reads[0].Records[0].Digest++ }},
		{"invented", func(h *History) { h.Writes = h.Writes[1:] }},
		{"failed-write", func(h *History) { h.Writes[2].Outcome = Failed }},
		{"resurrected", func(h *History) { h.Final[2].Records = []Record{{Position{state, 0}, h.Writes[3].Sent[0]}} }},
		{"torn", func(h *History) { dropLast(&h.Final[1]) }},
		{"order", func(h *History) { h.Writes[0].Span = Span{5, 6} }},
		{"gap", func(h *History) { h.Reads[0].Records = h.Reads[0].Records[1:] }},
		{"stale-read", func(h *History) { h.Reads[0].End = 1 }},
		{"stale-read", func(h *History) { h.Reads[0].Next, h.Reads[0].Records = 0, nil }},
		{"commit-went-back", func(h *History) { h.Commits[1].At.Offset = 1 }},
		{"skipped", func(h *History) { h.Deliveries[0].Records = h.Deliveries[0].Records[1:] }},
		{"exactly-once", func(h *History) { h.Final[1].Records[1].Source = "a" }},
		{"exactly-once", func(h *History) { dropLast(&h.Final[1]) }},
		{"replicas", func(h *History) { h.Replicas["node 1"][0].Records[0].Digest++ }},
		{"linearizable-appends", func(h *History) { h.Appends[3].End = 0 }},
		{"linearizable-commits", func(h *History) { h.Marks[4].Offset = 3 }},
	} {
		h := sound()
		c.spoil(h)
		if got := h.Check(); !slices.ContainsFunc(got, func(v Violation) bool { return v.Rule == c.rule }) {
			t.Errorf("want %s, got %v", c.rule, got)
		}
	}
}

func TestAgreeAllowsOnlyForTimeAndCompaction(t *testing.T) {
	whole := sound().Final[0]
	shorter, gapped, changed := whole, whole, sound().Final[0]
	shorter.Records, shorter.End = whole.Records[:1], 1
	gapped.Records = whole.Records[1:]
	changed.Records[1].Digest++
	for _, c := range []struct {
		name   string
		other  Log
		policy Policy
		agree  bool
	}{
		{"an earlier read", shorter, Kept, true},
		{"a gap", gapped, Kept, false},
		{"a gap left by compaction", gapped, Compacted, true},
		{"another value", changed, Compacted, false},
	} {
		if err := Agree(whole, c.other, c.policy); (err == nil) != c.agree {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
