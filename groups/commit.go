package groups

import (
	"github.com/brocklog/brock/cluster/meta"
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

// commitStep is one partition's part of a commit that has been checked.
// A command works out all its steps before it applies any, so a commit is all or nothing.
type commitStep struct {
	partition *partition
	to        record.Offset
	metadata  string
}

func (s *state) applySteps(steps []commitStep) {
	for _, step := range steps {
		p := step.partition
		if step.to > p.offset {
			p.previousOffset = p.offset
		}
		s.bytes += len(step.metadata) - len(p.metadata)
		p.offset = step.to
		p.committed = true
		p.metadata = step.metadata
	}
}

// advancedBy reports whether committing offset would change p.
func (p *partition) advancedBy(offset record.Offset) bool {
	return offset > p.offset || (offset == p.offset && !p.committed)
}

// cursorSteps checks the commit of a whole cursor, and returns what it would change.
func (g *group) cursorSteps(m *member, cur *cursor) ([]commitStep, error) {
	var steps []commitStep
	for i := range cur.parts {
		part := &cur.parts[i]
		p := g.partition(part.topic, part.index)
		switch {
		case p == nil:
			if part.received() > 0 {
				return nil, errTopicNotHeld()
			}
		case !p.ownedBy(m, part.epoch):
			// One owner. A partition that the member has lost is no obstacle if its records are committed already.
			if part.received() > p.offset {
				return nil, fenced(p, notOwned)
			}
		case p.advancedBy(part.next):
			steps = append(steps, commitStep{partition: p, to: part.next})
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

// checkRoomFor is checkRoom for the topics and metadata of positions.
func (s *state) checkRoomFor(g *group, positions []position) error {
	var refs []topicRef
	seen := map[meta.TopicID]bool{}
	metadataBytes := 0
	for _, at := range positions {
		if !seen[at.Topic.ID] {
			seen[at.Topic.ID] = true
			refs = append(refs, at.Topic)
		}
		metadataBytes += len(at.Metadata)
		if p := g.partition(at.Topic.ID, at.Index); p != nil {
			metadataBytes -= len(p.metadata)
		}
	}
	return s.checkRoom(g, refs, metadataBytes)
}

// commit commits a cursor, some offsets with a cursor as proof of ownership, or offsets alone.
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
		return e.applyWithoutCursor(s, g)
	}
	m, err := g.memberFor(e.cursor)
	if err != nil {
		return nil, err
	}
	if e.whole {
		return e.applyWholeCursor(s, g, m)
	}
	steps, err := e.positionSteps(g, m)
	if err != nil {
		return nil, err
	}
	if err := s.checkRoomFor(g, e.positions); err != nil {
		return nil, err
	}
	s.fenceOlderSessions(m, e.cursor.session)
	s.applySteps(steps)
	return g.commitsAt(e.positions), nil
}

func (e *commit) applyWholeCursor(s *state, g *group, m *member) (any, error) {
	steps, err := g.cursorSteps(m, e.cursor)
	if err != nil {
		return nil, err
	}
	s.fenceOlderSessions(m, e.cursor.session)
	s.applySteps(steps)
	var commits []Commit
	for _, part := range e.cursor.parts {
		commits = appendCommit(commits, g.partition(part.topic, part.index))
	}
	return commits, nil
}

// positionSteps checks positions against the cursor, and returns what they would change.
func (e *commit) positionSteps(g *group, m *member) ([]commitStep, error) {
	// One owner: readUpTo has only the partitions that are still the cursor's.
	readUpTo := make(map[*partition]record.Offset, len(e.cursor.parts))
	for _, part := range e.cursor.parts {
		if p := g.partition(part.topic, part.index); p != nil && p.ownedBy(m, part.epoch) {
			readUpTo[p] = part.next
		}
	}
	var steps []commitStep
	for _, want := range e.positions {
		p := g.partition(want.Topic.ID, want.Index)
		end, owned := readUpTo[p]
		switch {
		case p == nil:
			return nil, errTopicNotHeld()
		case owned && p.offset <= want.Offset && want.Offset <= end:
			steps = append(steps, commitStep{p, want.Offset, want.Metadata})
		case want.Offset <= p.offset:
			// It is committed already, and a commit never moves back.
		case owned:
			return nil, fenced(p, "cannot be committed beyond what the cursor has read")
		default:
			return nil, fenced(p, notOwned)
		}
	}
	return steps, nil
}

// applyWithoutCursor is a reset that neither moves a commit back nor touches a topic that a member reads.
func (e *commit) applyWithoutCursor(s *state, g *group) (any, error) {
	for _, want := range e.positions {
		if m := g.anyReader(want.Topic.ID, want.Index); m != nil {
			return nil, problem.New(problem.GroupActive,
				"member %s of group %s reads %s; commit with its cursor, or reset the group, which works while it runs",
				m.name, e.group, want.Topic.Name)
		}
		p := g.partition(want.Topic.ID, want.Index)
		if p != nil && p.committed && want.Offset < p.offset {
			return nil, problem.New(problem.CommitBehind,
				"%s/%d is committed at %d, and a commit never moves back to %d; to go back, reset group %s",
				want.Topic.Name, want.Index, p.offset, want.Offset, e.group)
		}
	}
	forward := reset{e.group, e.positions}
	return forward.apply(s)
}

// anyReader returns a member that reads the topic, if there is one, and prefers the partition's owner. g may be nil.
func (g *group) anyReader(id meta.TopicID, index int) *member {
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
	if err := s.groups[e.group].checkNoKafkaMembers(); err != nil {
		return nil, err
	}
	if err := s.checkRoomFor(s.groups[e.group], e.positions); err != nil {
		return nil, err
	}
	g := s.ensureGroup(e.group)
	g.keepForGood()
	reassign := false
	for _, want := range e.positions {
		t, grew := s.ensureTopic(g, want.Topic)
		if grew && t.started {
			reassign = true
		}
		p := t.partitions[want.Index]
		s.applySteps([]commitStep{{p, want.Offset, want.Metadata}})
		// One owner: the new epoch keeps older cursors from undoing the reset.
		s.handOver(p)
	}
	// A poll that was committed before the reset may have to be committed again.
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
	var commits []Commit
	for _, at := range positions {
		commits = appendCommit(commits, g.partition(at.Topic.ID, at.Index))
	}
	return commits
}

// appendCommit adds nothing if p is nil or has no commit.
func appendCommit(commits []Commit, p *partition) []Commit {
	if p == nil || !p.committed {
		return commits
	}
	return append(commits, Commit{p.name(), p.offset, p.metadata})
}
