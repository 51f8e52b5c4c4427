package groups

import (
	"context"
	"time"
)

// change is a request that is one entry: a commit, a reset, a leave or a group's deletion.
type change struct {
	group string
	cmd   command
}

// change answers with the commits that the entry reports, if any.
func (l *leader) change(ctx context.Context, q *change) (*[]Commit, error) {
	var cur *cursor
	mayCreateGroup, isLeave := false, false
	switch e := q.cmd.(type) {
	case *commit:
		cur = e.cursor
		mayCreateGroup = e.cursor == nil
	case *reset:
		mayCreateGroup = true
	case *leave:
		isLeave = true
		if l.checkCluster(e.cursor) != nil {
			// The cursor's member is gone, and leaving twice is harmless.
			return new([]Commit), nil
		}
	}
	if err := l.checkCluster(cur); err != nil {
		return nil, err
	}
	if err := l.syncTopics(ctx, q.group); err != nil {
		return nil, err
	}
	newGroup := false
	err := l.locked(func(s *state) error {
		g := s.groups[q.group]
		if cur != nil {
			// If the cursor is stale, the entry will say so.
			_, _ = g.observeCursor(cur, time.Now())
		}
		newGroup = mayCreateGroup && g == nil
		if cur == nil && !isLeave {
			return l.checkNoLiveMembers(q.group)
		}
		return nil
	})
	if err != nil {
		return nil, l.confirm(ctx, err)
	}
	if err := l.all.checkRoom(newGroup, false); err != nil {
		return nil, err
	}
	result, err := l.propose(ctx, q.cmd)
	if err != nil {
		return nil, err
	}
	l.completeMovesOrRetry(ctx, q.group)
	commits, _ := result.([]Commit)
	return &commits, nil
}
