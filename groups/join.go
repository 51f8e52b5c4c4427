package groups

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// This file is the leader's side of updateMember: the step by which a poll joins, subscribes and commits.

// entryForPoll looks up the poll's topics, and where the group starts in those that are new to it.
func (l *leader) entryForPoll(ctx context.Context, q *pollRequest) (*updateMember, error) {
	topics, err := topicsByID(l.node.Metadata(), q.Topics)
	if err != nil {
		return nil, err
	}
	if err := l.syncTopics(ctx, q.Group); err != nil {
		return nil, err
	}
	e := &updateMember{
		group:             q.Group,
		member:            q.Member,
		cursor:            q.cursor,
		commit:            q.Commit,
		topics:            make([]subscribedTopic, len(topics)),
		sessionTimeout:    q.SessionTimeout,
		processingTimeout: q.ProcessingTimeout,
	}
	for i, t := range topics {
		e.topics[i].topicRef = refOf(t)
	}
	var notStarted []int
	err = l.locked(func(s *state) error {
		g := s.groups[q.Group]
		for i, t := range e.topics {
			if !g.started(t.ID) {
				notStarted = append(notStarted, i)
			}
			if err := s.checkGrowth(g, []topicRef{t.topicRef}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, i := range notStarted {
		e.topics[i].starts, err = l.startsOf(ctx, topics[i], q.From)
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// topicsByID returns each of the named topics once, sorted by id.
func topicsByID(metadata *meta.Metadata, names []string) ([]*meta.Topic, error) {
	topics := make([]*meta.Topic, len(names))
	for i, name := range names {
		t, err := metadata.Topic(name)
		if err != nil {
			return nil, err
		}
		topics[i] = t
	}
	slices.SortFunc(topics, func(a, b *meta.Topic) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(topics), nil
}

// startsOf returns where a new subscription begins in each of the topic's partitions.
func (l *leader) startsOf(ctx context.Context, t *meta.Topic, from cluster.Position) ([]record.Offset, error) {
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

// updateMember makes e take effect, with no proposal if it changes nothing, and returns the cursor to go on from.
// If e only commits, the proposal is still under way, so that the caller can read meanwhile. awaitCommit waits for it.
func (l *leader) updateMember(ctx context.Context, e *updateMember) (cur *cursor, awaitCommit func() error, err error) {
	if err := l.checkCluster(e.cursor); err != nil {
		return nil, nil, err
	}
	change, err := l.checkUpdate(e)
	if err != nil {
		return nil, nil, l.confirm(ctx, err)
	}
	cur = e.cursor
	switch change {
	case changesNothing:
		err = l.confirm(ctx, nil)
	case changesCommits:
		return cur, l.startCommit(ctx, e), nil
	case changesMember:
		cur, err = l.proposeUpdate(ctx, e)
		l.probeMoves(ctx, e.group)
	}
	if err != nil {
		return nil, nil, err
	}
	l.completeMovesOrRetry(ctx, e.group)
	return cur, func() error { return nil }, nil
}

// checkUpdate returns how much e would change, or why it would be refused. It counts e's cursor as a sign of life.
func (l *leader) checkUpdate(e *updateMember) (effect, error) {
	change := changesMember
	var newGroup, newMember bool
	err := l.locked(func(s *state) error {
		g := s.groups[e.group]
		if e.cursor == nil {
			newGroup = g == nil
			newMember = g.member(e.member) == nil
			return l.checkNoLiveMembers(e.group)
		}
		_, err := g.observeCursor(e.cursor, time.Now())
		if err != nil {
			return err
		}
		change, err = e.check(s)
		return err
	})
	if err != nil {
		return changesNothing, err
	}
	return change, l.all.checkRoom(newGroup, newMember)
}

// startCommit proposes only the commit of e, and returns without waiting. await may be called more than once.
func (l *leader) startCommit(ctx context.Context, e *updateMember) (await func() error) {
	result := make(chan error, 1)
	go func() {
		_, err := l.propose(ctx, &updateMember{group: e.group, member: e.member, cursor: e.cursor, commit: true})
		if err == nil {
			l.completeMovesOrRetry(ctx, e.group)
		}
		result <- err
	}()
	return sync.OnceValue(func() error { return <-result })
}

// proposeUpdate returns e's cursor, or else the first one of the session that e opens.
func (l *leader) proposeUpdate(ctx context.Context, e *updateMember) (*cursor, error) {
	session, err := l.propose(ctx, e)
	if err != nil {
		return nil, err
	}
	if e.cursor != nil {
		return e.cursor, nil
	}
	return &cursor{
		cluster: clusterHash(l.node.Metadata().ClusterID),
		group:   e.group,
		member:  e.member,
		session: session.(uint64),
	}, nil
}
