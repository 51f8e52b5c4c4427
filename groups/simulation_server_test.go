package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// The simulated server takes the coordinator's steps in the coordinator's order, and lets anything happen between two of them.

// later runs do after a moment, unless the server restarts first.
func (s *sim) later(do func()) {
	term := s.term
	s.after(s.upTo(15*time.Millisecond), func() {
		if s.term == term {
			do()
		}
	})
}

func (s *sim) propose(cmd command) { s.later(func() { _, _ = s.apply(cmd, nil) }) }

func (s *sim) sweep() {
	s.after(100*time.Millisecond, s.sweep)
	g := s.leader.groups[simGroup]
	if g == nil {
		return
	}
	entries, _ := g.dueEntries(s.now, s.now)
	for _, e := range entries {
		s.propose(e)
	}
	for _, p := range g.moving {
		if mv, end := p.move(), s.partition(p.topic.id, p.index).end(); p.delivered.unknown {
			s.later(func() { g.capDelivered(mv, end) })
		}
	}
	for _, t := range s.topics {
		if known := g.byID[t.id]; known != nil && len(known.partitions) < len(t.partitions) {
			s.propose(&syncTopics{group: simGroup, grown: []topicRef{t.ref()}})
		}
	}
	s.later(s.rollForward)
}

func (s *sim) completeMoves() {
	if e := s.leader.groups[simGroup].readyMoves(s.now); e != nil {
		s.propose(e)
	}
}

type simAnswer struct {
	cursor *cursor
	err    error
}

// serve handles a request that is one entry.
func (s *sim) serve(cmd command, cur *cursor, reply func(simAnswer)) {
	_, _ = s.leader.groups[simGroup].observeCursor(cur, s.now)
	s.later(func() {
		if _, isLeave := cmd.(*leave); isLeave {
			cur = nil
		}
		_, err := s.apply(cmd, cur)
		s.completeMoves()
		reply(simAnswer{err: err})
	})
}

func (s *sim) servePoll(e *updateMember, reply func(simAnswer)) {
	change := changesMember
	if e.cursor != nil {
		_, err := s.leader.groups[simGroup].observeCursor(e.cursor, s.now)
		if err == nil {
			change, err = e.check(s.leader)
		}
		if err != nil {
			reply(simAnswer{err: err})
			return
		}
	}
	var early *pollPlan
	if change == changesCommits {
		early, _ = s.read(e.cursor)
	}
	s.later(func() {
		cur := e.cursor
		if change != changesNothing {
			session, err := s.apply(e, cur)
			if err != nil {
				reply(simAnswer{err: err})
				return
			}
			if cur == nil {
				cur = &cursor{group: simGroup, member: e.member, session: session.(uint64)}
			}
		}
		s.completeMoves()
		s.deliver(cur, early, reply)
	})
}

func (s *sim) deliver(cur *cursor, pl *pollPlan, reply func(simAnswer)) {
	if pl == nil {
		var err error
		if pl, err = s.read(cur); err != nil {
			reply(simAnswer{err: err})
			return
		}
	}
	s.later(func() {
		if s.leader.deliver(pl) == nil {
			s.deliver(cur, nil, reply)
			return
		}
		text := pl.next.String()
		s.tenures[text] = map[*simPartition]int{}
		for _, at := range pl.next.parts {
			p := s.partition(at.topic, at.index)
			if s.tenures[text][p] = p.tenure; p.owner != cur.member {
				s.t.Fatalf("%s was given %v, which %s owns", cur.member, p.partitionID, p.owner)
			}
		}
		parsed, err := parseCursor(text, simGroup, cur.member)
		reply(simAnswer{parsed, err})
	})
}

func (s *sim) read(cur *cursor) (*pollPlan, error) {
	pl, err := s.leader.planPoll(cur)
	if err != nil {
		return nil, err
	}
	for _, slot := range pl.readable {
		at := &pl.next.parts[slot]
		at.next = min(at.next+record.Offset(s.rand.IntN(5)), s.partition(at.topic, at.index).end())
		at.hasRecords = at.next > at.from
	}
	return pl, nil
}

// A pipeline's output names its input: the topic and partition as they are, and the offsets as a run.
func outputsOf(cur *cursor) (outputs []output) {
	for _, at := range cur.parts {
		if at.hasRecords {
			run := record.Run{Base: at.from, Count: int(at.next - at.from), Data: make([]byte, at.next-at.from)}
			if len(outputs) == 0 || outputs[len(outputs)-1].topic != at.topic {
				outputs = append(outputs, output{topic: at.topic, partitions: meta.MaxPartitions})
			}
			last := &outputs[len(outputs)-1]
			last.shares = append(last.shares, cluster.Share{Partition: at.index, Run: run})
		}
	}
	return outputs
}

// pending reports whether the record's output is in a transaction that is yet to be written.
func (s *sim) pending(p *simPartition, offset record.Offset) bool {
	return slices.ContainsFunc(s.leader.ledger.unfinished, func(t *transaction) bool {
		return t.index > s.rolled && slices.ContainsFunc(t.outputs, func(o output) bool {
			return slices.ContainsFunc(o.shares, func(share cluster.Share) bool {
				run := share.Run
				return p.partitionID == partitionID{o.topic, share.Partition} && run.Base <= offset && offset < run.Base+record.Offset(run.Count)
			})
		})
	})
}

func (s *sim) rollForward() {
	for _, t := range s.leader.ledger.unfinished {
		s.propose(&finish{index: t.index})
		if t.index <= s.rolled {
			continue
		}
		s.rolled = t.index
		for _, o := range t.outputs {
			for _, share := range o.shares {
				p, run := s.partition(o.topic, share.Partition), share.Run
				for offset := run.Base; offset < run.Base+record.Offset(run.Count); offset++ {
					if p.done[offset] {
						s.t.Fatalf("record %d of %v came out twice", offset, p.partitionID)
					}
					p.handle(offset)
				}
			}
		}
	}
}

func (p *simPartition) handle(offset record.Offset) {
	p.handled[offset]++
	p.done[offset] = true
}
