package history

import (
	"slices"
	"testing"
)

func TestEachBrokenPromiseOfAQueueIsFound(t *testing.T) {
	p := Partition{Topic: "jobs"}
	first := Record{Position{p, 0}, Content{ID: "a", Key: "k"}}
	second := Record{Position{p, 1}, Content{ID: "b", Key: "k"}}
	for rule, spoil := range map[string]func(*History){
		"":            func(*History) {},
		"lease":       func(h *History) { h.Leases[0].SafeUntil = 22 },
		"redelivered": func(h *History) { h.Leases[0].Ack = Done },
		"lost":        func(h *History) { h.Letters = nil },
		"dead-letter": func(h *History) { h.Letters = append(h.Letters, h.Letters[0]) },
		"key-order":   func(h *History) { h.Leases[2].Span = Span{22, 24} },
	} {
		h := &History{
			CaughtUp: true,
			Writes:   []Write{{Outcome: Unknown, Sent: []Content{first.Content, second.Content}}},
			Final:    []Log{{Partition: p, End: 2, Records: []Record{first, second}}},
			Queues:   []Queue{{Name: "q", Topic: "jobs", Ordered: true}},
			Leases: []Lease{
				{Span: Span{10, 11}, Queue: "q", Record: first, Attempt: 1, SafeUntil: 20},
				{Span: Span{19, 21}, Queue: "q", Record: first, Attempt: 2, SafeUntil: 25, Ack: Done, AckedAt: 25},
				{Span: Span{24, 26}, Queue: "q", Record: second, Attempt: 1, SafeUntil: 27},
			},
			Letters: []Letter{{"q", second.Content}},
		}
		spoil(h)
		var found []string
		for _, v := range h.Check() {
			found = append(found, v.Rule)
		}
		if want := slices.DeleteFunc([]string{rule}, func(r string) bool { return r == "" }); !slices.Equal(found, want) {
			t.Errorf("found %v, want %v", found, want)
		}
	}
}
