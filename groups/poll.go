package groups

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// pollRequest is a Poll that the client has checked.
type pollRequest struct {
	Poll
	cursor   *cursor
	deadline time.Time
}

// wait is a long poll that is asleep.
type wait struct{ cancel context.CancelFunc }

func (l *leader) wakePolls(m *member) {
	for _, w := range l.waits[m] {
		w.cancel()
	}
}

// poll ends its wait when ctx does. All its other steps bound themselves, and are seen through.
func (l *leader) poll(ctx context.Context, q *pollRequest) (*Polled, error) {
	work := context.WithoutCancel(ctx)
	topics, e, err := l.prepare(work, q)
	if err != nil {
		return nil, err
	}
	// A leader that has been deposed, as may happen during any wait, must not give records.
	stillLeading := func() error { return l.confirm(work, nil) }
	cur, backed := q.cursor, stillLeading
	if !q.Continues {
		if cur, backed, err = l.attend(work, e); err != nil {
			return nil, err
		}
	}
	defer l.stay(cur)()

	for {
		r, err := l.read(work, cur, topics, q.Budget)
		// Whatever was read is sent only once the commit is durable, and the commit's failure comes first.
		if err = cmp.Or(backed(), err); err != nil {
			return nil, err
		}
		var sleep context.Context
		var done func()
		delivered := false
		if err := l.locked(func(s *state) error {
			m := s.deliver(r.plan)
			if delivered = m != nil; delivered && !r.urgent() && time.Now().Before(q.deadline) {
				sleep, done = l.beginWait(ctx, m, q.deadline)
			}
			return nil
		}); err != nil {
			return nil, err
		}
		if !delivered {
			continue
		}
		if sleep == nil {
			return r.answer(), nil
		}
		r.await(sleep, l.node)
		done()
		if ctx.Err() != nil {
			return r.answer(), nil
		}
		cur, backed = r.next, stillLeading
	}
}

// prepare looks up the poll's topics, and makes its entry.
func (l *leader) prepare(ctx context.Context, q *pollRequest) ([]cluster.TopicID, *attend, error) {
	meta := l.node.Metadata()
	e := &attend{group: q.Group, member: q.Member, cursor: q.cursor, commit: q.Commit,
		sessionTimeout: q.SessionTimeout, processingTimeout: q.ProcessingTimeout}
	topics := make([]*cluster.Topic, len(q.Topics))
	for i, name := range q.Topics {
		var err error
		if topics[i], err = meta.Topic(name); err != nil {
			return nil, nil, err
		}
	}
	slices.SortFunc(topics, func(a, b *cluster.Topic) int { return cmp.Compare(a.ID, b.ID) })
	topics = slices.Compact(topics)
	if err := l.align(ctx, q.Group); err != nil {
		return nil, nil, err
	}
	var fresh []int
	if err := l.locked(func(s *state) error {
		for i, t := range topics {
			if !s.groups[q.Group].started(t.ID) {
				fresh = append(fresh, i)
			}
			if err := s.checkGrowth(s.groups[q.Group], []topicRef{refOf(t)}); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	ids := make([]cluster.TopicID, len(topics))
	e.topics = make([]wanted, len(topics))
	for i, t := range topics {
		ids[i], e.topics[i].topicRef = t.ID, refOf(t)
	}
	for _, i := range fresh {
		var err error
		if e.topics[i].starts, err = l.startsOf(ctx, topics[i], q.From); err != nil {
			return nil, nil, err
		}
	}
	return ids, e, nil
}

// startsOf returns where a new subscription begins in each of the topic's partitions.
func (l *leader) startsOf(ctx context.Context, t *cluster.Topic, from cluster.Position) ([]record.Offset, error) {
	if from.Kind != cluster.Earliest {
		return l.node.Resolve(ctx, t.All(), from)
	}
	starts := make([]record.Offset, t.Partitions)
	for i, b := range l.node.Bounds(ctx, t.All()) {
		switch {
		case b.Err == nil:
			starts[i] = b.Start
		case problem.Is(b.Err, problem.Unavailable):
			// No record lies below 0, so a partition with no leader need not keep the group from the others.
		default:
			return nil, b.Err
		}
	}
	return starts, nil
}

// attend makes e take effect, with no proposal if it changes nothing, and returns the cursor to go on from.
// If e only commits, the proposal is still under way, so that the caller can read meanwhile: backed waits for it.
func (l *leader) attend(ctx context.Context, e *attend) (cur *cursor, backed func() error, err error) {
	if err := l.checkCluster(e.cursor); err != nil {
		return nil, nil, err
	}
	var change effect
	var newGroup, newMember bool
	err = l.locked(func(s *state) (err error) {
		g := s.groups[e.group]
		if e.cursor == nil {
			change = changesMember
			newGroup = g == nil
			newMember = g.member(e.member) == nil
			return nil
		}
		if _, err = g.hear(e.cursor, time.Now()); err == nil {
			change, err = e.check(s)
		}
		return err
	})
	if err == nil {
		err = l.all.checkRoom(newGroup, newMember)
	}
	if err != nil {
		return nil, nil, l.confirm(ctx, err)
	}
	cur = e.cursor
	switch change {
	case changesNothing:
		err = l.confirm(ctx, nil)
	case changesCommits:
		result := make(chan error, 1)
		go func() {
			_, err := l.propose(ctx, &attend{group: e.group, member: e.member, cursor: e.cursor, commit: true})
			if err == nil {
				l.settleAfter(ctx, e.group)
			}
			result <- err
		}()
		return cur, sync.OnceValue(func() error { return <-result }), nil
	case changesMember:
		var session any
		if session, err = l.propose(ctx, e); err == nil && cur == nil {
			cur = &cursor{cluster: clusterHash(l.node.Metadata().ClusterID), group: e.group, member: e.member, session: session.(uint64)}
		}
		l.probe(ctx, e.group)
	}
	if err != nil {
		return nil, nil, err
	}
	l.settleAfter(ctx, e.group)
	return cur, func() error { return nil }, nil
}

// stay counts the cursor's member as alive until the returned function is called.
func (l *leader) stay(cur *cursor) (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := l.state.groups[cur.group].admit(cur)
	if err != nil {
		return func() {}
	}
	m.presence.openPolls++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		m.presence.openPolls--
		m.presence.lastSeen = time.Now()
	}
}

// beginWait returns a context that ends at the deadline, with ctx, or when m changes. The caller holds mu.
func (l *leader) beginWait(ctx context.Context, m *member, deadline time.Time) (sleep context.Context, done func()) {
	sleep, cancel := context.WithDeadline(ctx, deadline)
	w := &wait{cancel}
	l.waits[m] = append(l.waits[m], w)
	return sleep, func() {
		cancel()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.waits[m] = slices.DeleteFunc(l.waits[m], func(other *wait) bool { return other == w }); len(l.waits[m]) == 0 {
			delete(l.waits, m)
		}
	}
}

type heartbeatRequest struct{ cursor *cursor }

func (l *leader) heartbeat(ctx context.Context, q *heartbeatRequest) (*[]TopicPartition, error) {
	if err := l.align(ctx, q.cursor.group); err != nil {
		return nil, err
	}
	if _, _, err := l.attend(ctx, &attend{group: q.cursor.group, member: q.cursor.member, cursor: q.cursor}); err != nil {
		return nil, err
	}
	var assignment []TopicPartition
	err := l.locked(func(s *state) error {
		m, err := s.groups[q.cursor.group].admit(q.cursor)
		if err == nil {
			assignment = m.assignment()
		}
		return err
	})
	return &assignment, err
}
