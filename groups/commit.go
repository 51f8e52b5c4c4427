package groups

import (
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Commit is a group's place in a partition: the next offset to read.
type Commit struct {
	TopicPartition
	Offset   record.Offset
	Metadata string
}

// SizeOfCommits is about how much memory the commits take.
func SizeOfCommits(commits []Commit) (bytes int64) {
	for _, c := range commits {
		bytes += int64(64 + len(c.Topic) + len(c.Metadata))
	}
	return bytes
}

// step is one partition's part of a commit that has been checked.
type step struct {
	p        *partition
	to       record.Offset
	metadata string
}

func (s *state) take(steps []step) {
	for _, st := range steps {
		if st.to > st.p.offset {
			st.p.stepFrom = st.p.offset
		}
		s.bytes += len(st.metadata) - len(st.p.metadata)
		st.p.offset, st.p.committed, st.p.metadata = st.to, true, st.metadata
	}
}

// advancedBy reports whether committing offset would change p.
func (p *partition) advancedBy(offset record.Offset) bool {
	return offset > p.offset || offset == p.offset && !p.committed
}

// cursorSteps checks the commit of a whole cursor, and returns what it would change.
func (g *group) cursorSteps(m *member, cur *cursor) ([]step, error) {
	var steps []step
	for i := range cur.parts {
		at := &cur.parts[i]
		switch p := g.partition(at.topic, at.index); {
		case p == nil:
			if at.received() > 0 {
				return nil, fenced(nil, "")
			}
		case !p.ownedBy(m, at.epoch):
			if at.received() > p.offset {
				return nil, fenced(p, notOwned)
			}
		case p.advancedBy(at.next):
			steps = append(steps, step{p: p, to: at.next})
		}
	}
	return steps, nil
}

// position is an offset that a request names.
type position struct {
	Topic    topicRef
	Index    int
	Offset   record.Offset
	Metadata string
}

// roomFor is room for the topics and metadata of positions.
func (s *state) roomFor(g *group, positions []position) error {
	var refs []topicRef
	seen, metadataBytes := map[cluster.TopicID]bool{}, 0
	for _, at := range positions {
		if !seen[at.Topic.ID] {
			seen[at.Topic.ID], refs = true, append(refs, at.Topic)
		}
		metadataBytes += len(at.Metadata)
		if p := g.partition(at.Topic.ID, at.Index); p != nil {
			metadataBytes -= len(p.metadata)
		}
	}
	return s.room(g, refs, metadataBytes)
}

// commit commits a cursor, some offsets that a cursor vouches for, or offsets alone.
type commit struct {
	group  string
	cursor *cursor
	// whole commits the cursor itself, in place of positions.
	whole     bool
	positions []position
}

// apply gives the commits that now stand for the partitions concerned, as a []Commit.
func (e *commit) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if e.cursor == nil {
		return e.applyAlone(s, g)
	}
	m, err := g.admit(e.cursor)
	if err != nil {
		return nil, err
	}
	var steps []step
	if e.whole {
		steps, err = g.cursorSteps(m, e.cursor)
	} else if steps, err = e.vouchedSteps(g, m); err == nil {
		err = s.roomFor(g, e.positions)
	}
	if err != nil {
		return nil, err
	}
	s.use(m, e.cursor.session)
	s.take(steps)
	if !e.whole {
		return g.commitsAt(e.positions), nil
	}
	var now []Commit
	for _, at := range e.cursor.parts {
		now = g.partition(at.topic, at.index).appendCommit(now)
	}
	return now, nil
}

func (e *commit) vouchedSteps(g *group, m *member) ([]step, error) {
	held := make(map[*partition]part, len(e.cursor.parts))
	for _, at := range e.cursor.parts {
		if p := g.partition(at.topic, at.index); p != nil && p.ownedBy(m, at.epoch) {
			held[p] = at
		}
	}
	var steps []step
	for _, want := range e.positions {
		p := g.partition(want.Topic.ID, want.Index)
		switch at, owned := held[p]; {
		case p == nil:
			return nil, fenced(nil, "")
		case owned && p.offset <= want.Offset && want.Offset <= at.next:
			steps = append(steps, step{p, want.Offset, want.Metadata})
		case want.Offset <= p.offset:
		case owned:
			return nil, fenced(p, "cannot be committed beyond what the cursor has read")
		default:
			return nil, fenced(p, notOwned)
		}
	}
	return steps, nil
}

func (e *commit) applyAlone(s *state, g *group) (any, error) {
	for _, want := range e.positions {
		if m := g.reader(want.Topic.ID, want.Index); m != nil {
			return nil, problem.New(problem.GroupActive,
				"member %s of group %s reads %s; commit with its cursor, or reset the group, which works while it runs",
				m.name, e.group, want.Topic.Name)
		}
		if p := g.partition(want.Topic.ID, want.Index); p != nil && p.committed && want.Offset < p.offset {
			return nil, problem.New(problem.CommitBehind,
				"%s/%d is committed at %d, and a commit never moves back to %d; to go back, reset group %s",
				want.Topic.Name, want.Index, p.offset, want.Offset, e.group)
		}
	}
	return (&reset{e.group, e.positions}).apply(s)
}

// reader returns a member that reads the topic, if there is one. g may be nil.
func (g *group) reader(id cluster.TopicID, index int) *member {
	if g == nil || g.byID[id] == nil {
		return nil
	}
	if p := g.partition(id, index); p != nil && p.owner != nil {
		return p.owner
	}
	// Every partition of a topic with a subscriber has an owner.
	return g.byID[id].partitions[0].owner
}

// reset sets commits, whatever they were, and fences the cursors that hold those partitions.
type reset struct {
	group     string
	positions []position
}

// apply gives the new commits, as a []Commit.
func (e *reset) apply(s *state) (any, error) {
	if err := s.roomFor(s.groups[e.group], e.positions); err != nil {
		return nil, err
	}
	g := s.ensureGroup(e.group)
	reassign := false
	for _, want := range e.positions {
		t, grew := s.ensureTopic(g, want.Topic)
		reassign = reassign || grew && t.started
		p := t.partitions[want.Index]
		s.take([]step{{p, want.Offset, want.Metadata}})
		s.handOver(p)
	}
	for _, m := range g.members {
		m.lastPoll = 0
	}
	if reassign {
		s.rebalance(g)
	} else {
		g.reindex()
	}
	return g.commitsAt(e.positions), nil
}

func (g *group) commitsAt(positions []position) []Commit {
	var now []Commit
	for _, at := range positions {
		now = g.partition(at.Topic.ID, at.Index).appendCommit(now)
	}
	return now
}

// appendCommit adds nothing if p is nil or has no commit.
func (p *partition) appendCommit(to []Commit) []Commit {
	if p == nil || !p.committed {
		return to
	}
	return append(to, Commit{p.name(), p.offset, p.metadata})
}
