package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const (
	// maxMessageBytes bounds the messages that wait for the loop. Raft sends again what is dropped.
	maxMessageBytes = 128 << 20
	// itemOverheadBytes is charged for each write or message, so that empty ones are bounded too.
	itemOverheadBytes = 512
	maxCalls          = 20_000
)

// mail is what has arrived for the loop since it last looked.
type mail struct {
	submissions     []*submission
	messages        []envelope
	messageBytes    int
	submissionBytes int64
	calls           []func()
}

// inbox is the way into the loop.
type inbox struct {
	wake   signal
	budget writeBudget
	// blocked says that the loop is waiting for room on the disk.
	blocked atomic.Bool
	// spare holds answered submissions. It is the node's own, because a timer cannot pass from one simulation to the next.
	spare sync.Pool

	mu     sync.Mutex
	mail   mail
	closed bool
}

// put reports whether the loop is still there to take what add puts in.
func (in *inbox) put(add func(*mail)) bool {
	in.mu.Lock()
	open := !in.closed
	if open {
		add(&in.mail)
	}
	in.mu.Unlock()
	in.wake.raise()
	return open
}

// take exchanges the mail for spent, whose slices it uses again.
func (in *inbox) take(spent mail, last bool) mail {
	clear(spent.submissions)
	clear(spent.messages)
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.mail
	in.mail, in.closed = mail{submissions: spent.submissions[:0], messages: spent.messages[:0]}, last
	return taken
}

func (in *inbox) waiting() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.mail.submissions)
}

func (in *inbox) deliver(messages []envelope, bytes int) {
	in.put(func(m *mail) {
		if m.messageBytes < maxMessageBytes {
			m.messages, m.messageBytes = append(m.messages, messages...), m.messageBytes+bytes+len(messages)*itemOverheadBytes
		}
	})
}

// post has the loop run f, unless it has stopped or is far behind.
func (in *inbox) post(f func()) (posted bool) {
	in.put(func(m *mail) {
		if posted = len(m.calls) < maxCalls; posted {
			m.calls = append(m.calls, f)
		}
	})
	return posted
}

var errLoopAway = problem.New(problem.Unavailable, "a node is stopping, or is too busy with its disk to answer; try again")

// inLoop returns the result of running f in the loop. If ctx ends first, f never runs.
func inLoop[T any](ctx context.Context, n *Node, f func() T) (result T, err error) {
	var claimed atomic.Bool
	done := make(chan struct{})
	if !n.inbox.post(func() {
		if claimed.CompareAndSwap(false, true) {
			result = f()
			close(done)
		}
	}) {
		return result, errLoopAway
	}
	select {
	case <-done:
		return result, nil
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	if claimed.CompareAndSwap(false, true) {
		return result, errLoopAway
	}
	<-done
	return result, nil
}

// submission is one request's writes to logs that this node is thought to lead. The loop owns it until it raises done.
type submission struct {
	kind   taskKind
	writes []write
	bytes  int64
	inbox  *inbox
	left   int
	done   signal
	timer  *time.Timer
	// sync is the commit that took the writes to this node's disk.
	sync *interval
}

// maxPooledWrites keeps the rare large submission out of the pool.
const maxPooledWrites = 64

func (in *inbox) newSubmission() *submission {
	if s, ok := in.spare.Get().(*submission); ok {
		return s
	}
	return &submission{done: newSignal(), timer: time.NewTimer(writeTimeout)}
}

// recycle is only for a submission that the loop has answered. One that was given up on may still be in use.
func (s *submission) recycle() {
	if len(s.writes) <= maxPooledWrites {
		in := s.inbox
		clear(s.writes)
		*s = submission{writes: s.writes[:0], done: s.done, timer: s.timer}
		in.spare.Put(s)
	}
}

type interval struct{ start, end time.Time }

type write struct {
	task
	submission *submission
	replica    *replica
	// logBytes is the count that the write is charged to.
	logBytes *atomic.Int64
}

// finish answers the write: with what it holds if err is nil.
func (w *write) finish(err error) {
	if err != nil {
		w.err = err
	}
	s := w.submission
	s.inbox.budget.release(w)
	if s.left--; s.left == 0 {
		s.done.raise()
	}
}

var errWriteUnknown = problem.New(problem.OutcomeUnknown,
	"the write was not confirmed, and may or may not be stored; repeating it is safe with an Idempotency-Key or expected_offset")

// submit hands tasks to the loop, and fills in their answers.
func (n *Node) submit(ctx context.Context, kind taskKind, tasks []*task) {
	s := n.inbox.newSubmission()
	s.kind, s.writes, s.inbox, s.left = kind, slices.Grow(s.writes, len(tasks))[:len(tasks)], &n.inbox, len(tasks)
	for i, t := range tasks {
		w := &s.writes[i]
		w.question, w.submission = t.question, s
		if r := n.replicas.best(t.log); r != nil {
			w.logBytes = &r.waitingBytes
		} else {
			w.logBytes = new(atomic.Int64)
		}
		s.bytes += w.cost()
	}
	if ctx.Err() != nil {
		failAll(tasks, ErrNotLeader)
		return
	}
	// A burst drains within a few syncs, so it is worth a short wait.
	err := n.enqueue(s)
	for r := (retry{}); problem.Is(err, problem.Overloaded) && r.again(ctx, n); {
		err = n.enqueue(s)
	}
	if err != nil {
		failAll(tasks, err)
		return
	}
	ctx, span := startSpan(ctx, "append")
	defer span.End()
	s.timer.Reset(writeTimeout)
	select {
	case <-s.done:
		for i, t := range tasks {
			t.answer = s.writes[i].answer
		}
		recordSpan(ctx, "sync", s.sync)
		s.timer.Stop()
		s.recycle()
	case <-s.timer.C:
		failAll(tasks, errWriteUnknown)
	case <-ctx.Done():
		failAll(tasks, errWriteUnknown)
	}
}

func (n *Node) enqueue(s *submission) error {
	if n.inbox.blocked.Load() {
		return n.errDiskFull()
	}
	fits := false
	open := n.inbox.put(func(m *mail) {
		fits = n.inbox.budget.take(s)
		if fits {
			m.submissions = append(m.submissions, s)
			m.submissionBytes += s.bytes
		}
	})
	switch {
	case !open:
		return ErrNotLeader
	case !fits:
		return problem.New(problem.Overloaded, "node %d has more writes waiting than its disk or its peers can take; slow down and try again", n.self())
	}
	return nil
}
