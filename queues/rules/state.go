package rules

import (
	"maps"
	"slices"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// MaxQueuesPerLog bounds the queues of one log.
const MaxQueuesPerLog = 256

// State is the queues of one log: the result of applying a prefix of it.
type State struct {
	Queues map[string]*Queue
	// burials holds, for each partition, the entry whose dead letters are being written to it. A partition ignores an
	// entry below the last one that it took from this log, so a second could overtake the first and lose its letters.
	burials map[PartitionID]burial
}

type burial struct {
	index   uint64
	letters int
}

// NewState returns the state of an empty log.
func NewState() *State {
	return &State{Queues: map[string]*Queue{}, burials: map[PartitionID]burial{}}
}

// Queue is the replicated state of one queue.
type Queue struct {
	// Settings is replaced whole, and never changed.
	Settings *Settings
	// Lanes only grows, so a lane keeps its place.
	Lanes []*Lane
	// Dying has an entry for each record in that phase.
	Dying map[Ref]Letter
	// Sequence is that of the last batch.
	Sequence uint64
	Totals   Totals

	endings endings
	// outcomes answers a repeat of the last batch. It is not stored: only the leader that proposed a batch repeats it.
	outcomes []Outcome
}

// Totals count what has become of a queue's records since it was created.
type Totals struct{ Acknowledged, Failed, Buried, Expired int64 }

// Entry is one change to a State: a *Put, a *Delete or a *Batch.
type Entry interface {
	apply(s *State, index uint64) Result
}

// Result is what became of an entry.
type Result struct {
	// Queue names the queue whose settings or existence changed, if one did.
	Queue string
	// Outcomes has one for each op of a batch.
	Outcomes []Outcome
	Err      error
}

// Apply changes the state by the entry at an index.
func (s *State) Apply(index uint64, e Entry) Result { return e.apply(s, index) }

// ErrNotFound says that there is no queue of that name.
func ErrNotFound(name string) error {
	return problem.New(problem.QueueNotFound, "there is no queue named %s; create it first", name)
}

// Put creates a queue or replaces its settings. It fails with queue_exists unless the queue is as the proposer saw it.
type Put struct {
	Settings Settings
	// Replaces is the revision that the proposer saw, or "" if it saw no queue.
	Replaces string
	// Starts has a new queue's first offset in each partition.
	Starts []record.Offset
}

func (p *Put) apply(s *State, _ uint64) Result {
	name := p.Settings.Name
	q := s.Queues[name]
	switch {
	case q != nil && q.Settings.Revision == p.Settings.Revision:
		return Result{} // a repeat
	case q != nil && q.Settings.Revision != p.Replaces:
		return Result{Err: problem.New(problem.QueueExists, "queue %s was changed by another request; try again", name)}
	case q == nil && p.Replaces != "":
		return Result{Err: ErrNotFound(name)}
	case q == nil && len(s.Queues) >= MaxQueuesPerLog:
		return Result{Err: problem.New(problem.Overloaded,
			"the log that would hold queue %s has its limit of %d queues; delete unused ones, or choose another name", name, MaxQueuesPerLog)}
	case q == nil:
		q = &Queue{Dying: map[Ref]Letter{}}
		for i, start := range p.Starts {
			q.Lanes = append(q.Lanes, newLane(PartitionID{p.Settings.TopicID, i}, false, start))
		}
		s.Queues[name] = q
	}
	q.Settings = new(p.Settings)
	return Result{Queue: name}
}

// Delete forgets the queue of that name and ID.
type Delete struct{ Name, ID string }

func (d *Delete) apply(s *State, _ uint64) Result {
	q := s.Queues[d.Name]
	if q == nil || q.Settings.ID != d.ID {
		return Result{} // a repeat
	}
	for _, letter := range q.Dying {
		s.endBurial(letter)
	}
	delete(s.Queues, d.Name)
	return Result{Queue: d.Name}
}

// Batch is ops on one queue's records, which take effect in order.
type Batch struct {
	Name, ID string
	// Sequence is one more than the queue's, so a batch that is proposed twice takes effect once.
	Sequence uint64
	// AtMs is the leader's wall clock.
	AtMs int64
	Ops  []Op
}

func (b *Batch) apply(s *State, index uint64) Result {
	q := s.Queues[b.Name]
	switch {
	case q == nil || q.Settings.ID != b.ID:
		return Result{Err: ErrNotFound(b.Name)}
	case b.Sequence == q.Sequence:
		return Result{Outcomes: q.outcomes}
	case b.Sequence != q.Sequence+1:
		return Result{Err: problem.New(problem.Internal, "batch %d of queue %s cannot follow batch %d", b.Sequence, b.Name, q.Sequence)}
	}
	q.Sequence = b.Sequence
	q.outcomes = make([]Outcome, len(b.Ops))
	c := change{Queue: q, state: s, index: index, atMs: b.AtMs}
	for i := range b.Ops {
		q.outcomes[i] = c.apply(&b.Ops[i])
	}
	return Result{Outcomes: q.outcomes}
}

// Freeze returns a copy that never changes, and that any goroutine may read. It copies no page.
func (s *State) Freeze() *State {
	frozen := NewState()
	for name, q := range s.Queues {
		frozen.Queues[name] = q.Freeze()
	}
	return frozen
}

// Freeze is State.Freeze for one queue.
func (q *Queue) Freeze() *Queue {
	frozen := &Queue{Settings: q.Settings, Dying: maps.Clone(q.Dying), Sequence: q.Sequence, Totals: q.Totals}
	frozen.endings.order = slices.Clone(q.endings.order)
	for _, l := range q.Lanes {
		frozen.Lanes = append(frozen.Lanes, l.Freeze())
	}
	return frozen
}

// Open counts the records that the queue has reached and not finished.
func (q *Queue) Open() (count int64) {
	for _, l := range q.Lanes {
		count += l.open
	}
	return count
}

// maxEndings bounds how many contested records a queue remembers.
const maxEndings = 4096

// endings remembers how the last records ended that more than one receipt may speak for,
// so that a loser's receipt is still stale afterwards. Any other receipt of a finished record is a repeat.
type endings struct {
	order []ending
	byRef map[Ref]ending
}

type ending struct {
	ref      Ref
	delivery Delivery
	buried   bool
}

func (e *endings) add(last ending) {
	if e.byRef == nil {
		e.byRef = map[Ref]ending{}
	}
	if len(e.order) == maxEndings {
		delete(e.byRef, e.order[0].ref)
		e.order = e.order[1:]
	}
	e.order = append(e.order, last)
	e.byRef[last.ref] = last
}
