package replica

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/internal/problem"
)

// Write is one change to a log that this node is thought to lead. What it points to must not change afterwards.
type Write struct {
	Log meta.LogName
	// Command is for a partition, and Entry for an internal log.
	Command partition.Command
	Entry   []byte
}

// Result is what became of a Write.
type Result struct {
	partition.Result
	// Value is what an internal log's machine made of the entry.
	Value any
	Err   error
}

// Interval is when a commit was written and synced.
type Interval struct{ Start, End time.Time }

// Pending is writes that were submitted in one call. The loop owns it until it has answered
// them all, and then the submitter does. Only one goroutine may call its methods.
type Pending struct {
	inbox  *inbox
	writes []pendingWrite
	bytes  int64
	// together says that if one write is refused, all are.
	together   bool
	unanswered int
	// sync is the commit that took the writes to this node's disk.
	sync *Interval

	done  Signal
	timer *time.Timer
}

// pendingWrite is a write on its way through the loop.
type pendingWrite struct {
	Write
	Result
	pending *Pending
	// replica is the leader that checked it.
	replica *Replica
	// logBytes is the count that it is charged to.
	logBytes *atomic.Int64
}

// Submit hands writes to the loop, and does not wait. Writes to one log take effect in the order in which they
// were submitted, and those that arrive during one sync share the next. Each write has a result of its own.
// An error says that none was submitted: the node is closing, or has no disk or memory for them.
func (h *Host) Submit(writes []Write) (*Pending, error) { return h.shared.submit(writes, false) }

// SubmitTogether is Submit for the shares of one request: if a leader refuses one, none is stored.
// Two failures concern only their own write: a log that this node does not lead, and an expected offset that is wrong.
func (h *Host) SubmitTogether(writes []Write) (*Pending, error) { return h.shared.submit(writes, true) }

func (s *shared) submit(writes []Write, together bool) (*Pending, error) {
	if s.inbox.blocked.Load() {
		return nil, roster.ErrDiskFull(s.self())
	}
	p := s.newPending(writes, together)
	if len(writes) == 0 {
		p.done.Raise()
		return p, nil
	}
	fits := false
	open := s.inbox.put(func(m *mail) {
		fits = s.inbox.budget.take(p)
		if fits {
			m.submissions = append(m.submissions, p)
			m.submissionBytes += p.bytes
		}
	})
	switch {
	case !open:
		return nil, ErrClosed
	case !fits:
		return nil, problem.New(problem.Overloaded, "node %d has more writes waiting than its disk or its peers can take; slow down and try again", s.self())
	}
	return p, nil
}

func (s *shared) newPending(writes []Write, together bool) *Pending {
	p, reused := s.inbox.spare.Get().(*Pending)
	if !reused {
		p = &Pending{inbox: &s.inbox, done: NewSignal(), timer: time.NewTimer(WriteTimeout)}
	}
	p.together = together
	p.unanswered = len(writes)
	p.writes = slices.Grow(p.writes, len(writes))[:len(writes)]
	for i, write := range writes {
		w := &p.writes[i]
		w.Write = write
		w.pending = p
		if r := s.replicas.best(write.Log); r != nil {
			w.logBytes = &r.waitingBytes
		} else {
			w.logBytes = new(atomic.Int64)
		}
		p.bytes += w.cost()
	}
	return p
}

// Wait returns nil once every write has its Result. It gives up with ErrOutcomeUnknown when ctx ends
// or after WriteTimeout. The loop then still owns p, so no other method may be called.
func (p *Pending) Wait(ctx context.Context) error {
	p.timer.Reset(WriteTimeout)
	defer p.timer.Stop()
	select {
	case <-p.done:
		return nil
	case <-p.timer.C:
	case <-ctx.Done():
	}
	return ErrOutcomeUnknown
}

// Result returns that of the write at that place in the submission.
func (p *Pending) Result(i int) Result { return p.writes[i].Result }

// Synced returns the commit that took the writes to this node's disk, or nil if none needed one.
func (p *Pending) Synced() *Interval { return p.sync }

// maxPooledWrites keeps the rare large submission out of the pool.
const maxPooledWrites = 64

// Release lets p be used again. It is optional, and only for a p whose Wait returned nil.
func (p *Pending) Release() {
	if len(p.writes) > maxPooledWrites {
		return
	}
	clear(p.writes)
	*p = Pending{inbox: p.inbox, writes: p.writes[:0], done: p.done, timer: p.timer}
	p.inbox.spare.Put(p)
}

// answer gives the write the result that it holds. The loop must not touch it afterwards.
func (w *pendingWrite) answer() {
	p := w.pending
	p.inbox.budget.release(w)
	p.unanswered--
	if p.unanswered == 0 {
		p.done.Raise()
	}
}

func (w *pendingWrite) fail(err error) {
	w.Err = err
	w.answer()
}
