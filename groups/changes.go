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
	creates := false
	switch e := q.cmd.(type) {
	case *commit:
		cur, creates = e.cursor, e.cursor == nil
	case *reset:
		creates = true
	case *leave:
		if l.checkCluster(e.cursor) != nil {
			return new([]Commit), nil
		}
	}
	if err := l.checkCluster(cur); err != nil {
		return nil, err
	}
	if err := l.align(ctx, q.group); err != nil {
		return nil, err
	}
	newGroup := false
	err := l.locked(func(s *state) error {
		g := s.groups[q.group]
		if cur != nil {
			// If the cursor is stale, the entry will say so.
			_, _ = g.hear(cur, time.Now())
		}
		newGroup = creates && g == nil
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := l.all.checkRoom(newGroup, false); err != nil {
		return nil, err
	}
	result, err := l.propose(ctx, q.cmd)
	if err != nil {
		return nil, err
	}
	l.settleAfter(ctx, q.group)
	commits, _ := result.([]Commit)
	return &commits, nil
}
