package groups

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

// probeTimeout bounds how long a leaderless partition can hold up a join or a sweep.
const probeTimeout = 500 * time.Millisecond

// completeMoves completes the group's moves that are ready.
func (l *leader) completeMoves(ctx context.Context, name string) error {
	var e *release
	err := l.locked(func(s *state) error {
		if g := s.groups[name]; g != nil && len(g.moving) > 0 {
			e = g.readyMoves(time.Now())
		}
		return nil
	})
	if e != nil {
		_, err = l.propose(ctx, e)
	}
	return err
}

// completeMovesOrRetry is for a request that has done its work, and must not fail any more. It leaves a failure to the sweeper.
func (l *leader) completeMovesOrRetry(ctx context.Context, name string) {
	if err := l.completeMoves(ctx, name); err != nil {
		l.wakeSweeper()
	}
}

// probeMoves bounds what earlier leaders delivered of the groups' moving partitions by those partitions' ends,
// so that an idle owner that has committed everything need not be heard from first.
// It asks for all at once, so partitions with no leader cost one probeTimeout together.
func (l *leader) probeMoves(ctx context.Context, names ...string) {
	type groupMove struct {
		group string
		move  move
	}
	metadata := l.node.Metadata()
	var partitions []meta.Partition
	movesOf := map[partitionID][]groupMove{}
	for _, name := range names {
		for _, mv := range l.unprobedMoves(name) {
			id := partitionID{mv.topic, mv.index}
			p, exists := id.in(metadata)
			if !exists {
				continue
			}
			if movesOf[id] == nil {
				partitions = append(partitions, p)
			}
			movesOf[id] = append(movesOf[id], groupMove{name, mv})
		}
	}
	if len(partitions) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for i, b := range l.node.Bounds(ctx, partitions) {
		if b.Err != nil {
			continue
		}
		_ = l.locked(func(s *state) error {
			for _, found := range movesOf[partitionID{partitions[i].Topic.ID, partitions[i].Index}] {
				s.groups[found.group].capDelivered(found.move, b.End)
			}
			return nil
		})
	}
}

// unprobedMoves returns the group's moves of partitions that an earlier leader may have delivered records of.
func (l *leader) unprobedMoves(name string) (moves []move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.state.groups[name]
	if g == nil {
		return nil
	}
	for _, p := range g.moving {
		if p.delivered.unknown {
			moves = append(moves, p.move())
		}
	}
	return moves
}
