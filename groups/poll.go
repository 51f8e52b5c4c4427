package groups

import (
	"context"
	"slices"
	"time"
)

// pollRequest is a Poll that the client has checked.
type pollRequest struct {
	Poll
	cursor   *cursor
	deadline time.Time
}

// poll ends its wait when ctx does. All its other steps bound themselves, and are seen through.
func (l *leader) poll(ctx context.Context, q *pollRequest) (*Polled, error) {
	work := context.WithoutCancel(ctx)
	e, err := l.entryForPoll(work, q)
	if err != nil {
		return nil, err
	}
	// No stale answer: a leader that has been deposed, as may happen during any wait, must not give records.
	confirmLeading := func() error { return l.confirm(work, nil) }
	cur := q.cursor
	awaitBacking := confirmLeading
	if !q.Continues {
		cur, awaitBacking, err = l.updateMember(work, e)
		if err != nil {
			return nil, err
		}
	}
	closePoll := l.openPoll(cur)
	defer closePoll()

	topics := e.topicIDs()
	for {
		r, readErr := l.read(work, cur, topics, q.Budget)
		// Whatever was read is sent only once the commit is durable, and the commit's failure comes first.
		if err := awaitBacking(); err != nil {
			return nil, err
		}
		if readErr != nil {
			return nil, readErr
		}
		delivered, w, err := l.deliverOrWait(ctx, r, q.deadline)
		if err != nil {
			return nil, err
		}
		if !delivered {
			continue // The member changed during the read.
		}
		if w == nil {
			return r.answer(), nil
		}
		r.awaitRecords(w.ctx, l.node)
		l.endWait(w)
		if ctx.Err() != nil {
			return r.answer(), nil
		}
		cur = r.next
		awaitBacking = confirmLeading
	}
}

// deliverOrWait notes r as delivered, unless its member has changed. If r is not worth answering with yet,
// it also begins a wait. It does both under one hold of mu, so that no change of the member is missed.
func (l *leader) deliverOrWait(ctx context.Context, r *pollRead, deadline time.Time) (delivered bool, w *wait, err error) {
	err = l.locked(func(s *state) error {
		m := s.deliver(r.pollPlan)
		delivered = m != nil
		if delivered && !r.urgent() && time.Now().Before(deadline) {
			w = l.beginWait(ctx, m, deadline)
		}
		return nil
	})
	return delivered, w, err
}

// openPoll counts the cursor's member as alive until closePoll is called.
func (l *leader) openPoll(cur *cursor) (closePoll func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := l.state.groups[cur.group].memberFor(cur)
	if err != nil {
		return func() {} // The read meets the same error.
	}
	m.liveness.openPolls++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		m.liveness.openPolls--
		m.liveness.lastSeen = time.Now()
	}
}

// wait is a long poll that is asleep.
type wait struct {
	member *member
	// ctx ends at the poll's deadline, with its request, or when its member changes.
	ctx    context.Context
	cancel context.CancelFunc
}

// beginWait must be followed by endWait. The caller holds mu.
func (l *leader) beginWait(ctx context.Context, m *member, deadline time.Time) *wait {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	w := &wait{member: m, ctx: ctx, cancel: cancel}
	l.waits[m] = append(l.waits[m], w)
	return w
}

func (l *leader) endWait(w *wait) {
	w.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	others := slices.DeleteFunc(l.waits[w.member], func(other *wait) bool { return other == w })
	if len(others) == 0 {
		delete(l.waits, w.member)
	} else {
		l.waits[w.member] = others
	}
}

// wakePolls ends the member's waits. The caller holds mu.
func (l *leader) wakePolls(m *member) {
	for _, w := range l.waits[m] {
		w.cancel()
	}
}

type heartbeatRequest struct{ cursor *cursor }

// heartbeat answers with the member's assignment.
func (l *leader) heartbeat(ctx context.Context, q *heartbeatRequest) (*[]TopicPartition, error) {
	cur := q.cursor
	if err := l.syncTopics(ctx, cur.group); err != nil {
		return nil, err
	}
	// It commits nothing, so there is nothing to wait for afterwards.
	_, _, err := l.updateMember(ctx, &updateMember{group: cur.group, member: cur.member, cursor: cur})
	if err != nil {
		return nil, err
	}
	var assignment []TopicPartition
	err = l.locked(func(s *state) error {
		m, err := s.groups[cur.group].memberFor(cur)
		if err != nil {
			return err
		}
		assignment = m.assignment()
		return nil
	})
	return &assignment, err
}
