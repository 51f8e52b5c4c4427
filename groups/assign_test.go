package groups

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

func join(s *state, name string, topics ...topicRef) {
	e := &updateMember{group: "g", member: name}
	for _, ref := range topics {
		e.topics = append(e.topics, subscribedTopic{ref, []record.Offset{0}})
	}
	s.apply(s.index+1, 0, e)
}

func targets(g *group) (all map[*partition]*member, load map[*member]int) {
	all, load = map[*partition]*member{}, map[*member]int{}
	for _, t := range g.topics {
		for _, p := range t.partitions {
			all[p] = p.target
			load[p.target]++
		}
	}
	return all, load
}

// requireEven fails if some chain of moves could take a partition from a member to one with two fewer.
func requireEven(t *testing.T, g *group) {
	t.Helper()
	all, load := targets(g)
	for _, donor := range g.members {
		reached := map[*member]bool{donor: true}
		for grew := true; grew; {
			grew = false
			for p, holder := range all {
				for _, m := range g.members {
					if m.subscribes(p.topic.id) && !holder.subscribes(p.topic.id) {
						t.Fatalf("%v is not given to a subscriber", p.name())
					}
					if reached[holder] && !reached[m] && m.subscribes(p.topic.id) {
						reached[m], grew = true, true
					}
				}
			}
		}
		for m := range reached {
			if load[m] <= load[donor]-2 {
				t.Fatalf("%s has %d and could pass one to %s, which has %d", donor.name, load[donor], m.name, load[m])
			}
		}
	}
}

func TestAssignmentIsEvenAndSticky(t *testing.T) {
	for seed := range uint64(150) {
		r, s, uniform := rand.New(rand.NewPCG(seed, 1)), newState(), seed%2 == 0
		var topics []topicRef
		for i := range 1 + r.IntN(4) {
			topics = append(topics, topicRef{meta.TopicID(fmt.Sprint(i)), fmt.Sprint(i), 1 + r.IntN(9)})
		}
		join(s, "first", topics...)
		g := s.groups["g"]
		for range 25 {
			before, loadBefore := targets(g)
			name := fmt.Sprint("m", r.IntN(8))
			changed := g.member(name)
			if changed != nil {
				s.apply(s.index+1, 0, &leave{group: "g", member: name})
			} else if from := r.IntN(len(topics)); uniform {
				join(s, name, topics...)
			} else {
				join(s, name, topics[from:from+1+r.IntN(len(topics)-from)]...)
			}
			requireEven(t, g)
			after, load := targets(g)
			moved := 0
			for p := range after {
				if after[p] != before[p] {
					moved++
				}
			}
			if needed := loadBefore[changed] + load[g.member(name)]; uniform && moved != needed {
				t.Fatalf("seed %d: %d partitions moved when %s came or went, and %d had to", seed, moved, name, needed)
			}
			s.apply(s.index+1, 0, &release{"g", movesOf(g)})
		}
	}
}

func movesOf(g *group) (all []move) {
	for _, p := range g.moving {
		all = append(all, p.move())
	}
	return all
}

func TestEachTopicIsSharedOut(t *testing.T) {
	s, topics := newState(), []topicRef{{"a", "a", 6}, {"b", "b", 6}}
	for _, name := range []string{"x", "y", "z"} {
		join(s, name, topics...)
	}
	for _, topic := range s.groups["g"].topics {
		count := map[string]int{}
		for _, p := range topic.partitions {
			count[p.target.name]++
		}
		if count["x"] != 2 || count["y"] != 2 || count["z"] != 2 {
			t.Errorf("topic %s is shared out as %v", topic.name, count)
		}
	}
}

func BenchmarkJoinAmongAThousand(b *testing.B) {
	s, topic := newState(), topicRef{"a", "a", meta.MaxPartitions}
	for i := range 1000 {
		join(s, fmt.Sprint("m", i), topic)
	}
	for b.Loop() {
		join(s, "new", topic)
		s.apply(s.index+1, 0, &leave{group: "g", member: "new"})
	}
}
