package groups

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"golang.org/x/sync/errgroup"
)

const (
	// retryPause follows a failure of work that nobody waits for.
	retryPause = 100 * time.Millisecond
	// probeTimeout bounds how long a leaderless partition can hold up a join or a sweep.
	probeTimeout = 500 * time.Millisecond
	// fanOut bounds the calls that one piece of work has in flight.
	fanOut = 32
)

func (l *leader) wakeSweeper() {
	select {
	case l.sweepNow <- struct{}{}:
	default:
	}
}

// sweep does what no request asks for, until the term ends: it expires members, completes
// overdue moves and follows topic changes. It sleeps until a deadline or a change.
func (l *leader) sweep() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	var aligned *cluster.Metadata
	for l.term.Err() == nil {
		meta := l.node.Metadata()
		next, err := l.sweepOnce()
		if err == nil && meta != aligned {
			if err = l.alignAll(); err == nil {
				aligned = meta
			}
		}
		if err != nil {
			l.all.cfg.Logger.Debug("group upkeep will be retried", "group_log", l.log.Slot, "error", err)
			pause(l.term, retryPause)
			continue
		}
		timer.Reset(time.Until(next))
		select {
		case <-timer.C:
		case <-l.sweepNow:
		case <-meta.Superseded():
		case <-l.term.Done():
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (l *leader) sweepOnce() (next time.Time, err error) {
	now := time.Now()
	next = now.Add(time.Hour)
	var work errgroup.Group
	work.SetLimit(fanOut)
	var entries []command
	var unknown []string
	err = l.locked(func(s *state) error {
		for _, g := range s.groups {
			var due []command
			due, next = g.due(now, next)
			entries = append(entries, due...)
			if slices.ContainsFunc(g.moving, func(p *partition) bool { return p.given.unknown }) {
				unknown = append(unknown, g.name)
			}
		}
		return nil
	})
	if err != nil {
		return next, err
	}
	for _, e := range entries {
		work.Go(func() error { _, err := l.propose(l.term, e); return err })
	}
	l.probe(l.term, unknown...)
	for _, name := range unknown {
		work.Go(func() error { return l.settle(l.term, name) })
	}
	if again := now.Add(time.Second); len(entries)+len(unknown) > 0 && again.Before(next) {
		next = again
	}
	return next, work.Wait()
}

// settle completes the group's moves that are ready.
func (l *leader) settle(ctx context.Context, name string) error {
	var e *release
	err := l.locked(func(s *state) error {
		if g := s.groups[name]; g != nil && len(g.moving) > 0 {
			e = g.releasable(time.Now())
		}
		return nil
	})
	if e != nil {
		_, err = l.propose(ctx, e)
	}
	return err
}

// settleAfter is settle for a request that has done its work, and must not fail any more.
func (l *leader) settleAfter(ctx context.Context, name string) {
	if l.settle(ctx, name) != nil {
		l.wakeSweeper()
	}
}

// probe bounds what earlier leaders gave of the groups' moving partitions by those partitions' ends,
// so that an idle owner that has committed everything need not be heard from first.
// It asks for all at once, so partitions with no leader cost one probeTimeout together.
func (l *leader) probe(ctx context.Context, names ...string) {
	type groupMove struct {
		group string
		move  move
	}
	meta := l.node.Metadata()
	var partitions []cluster.Partition
	movesOf := map[partitionID][]groupMove{}
	for _, name := range names {
		for _, mv := range l.unprobedMoves(name) {
			id := partitionID{mv.topic, mv.index}
			p, exists := id.in(meta)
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
				s.groups[found.group].capGiven(found.move, b.End)
			}
			return nil
		})
	}
}

// unprobedMoves returns the group's moves of partitions that an earlier leader may have given records of.
func (l *leader) unprobedMoves(name string) (moves []move) {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.state.groups[name]
	if g == nil {
		return nil
	}
	for _, p := range g.moving {
		if p.given.unknown {
			moves = append(moves, p.move())
		}
	}
	return moves
}

// forEach calls do with each item, at most fanOut at a time, and waits for all.
func forEach[T any](items []T, do func(T)) {
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, item := range items {
		work.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = work.Wait() // No call returns an error.
}

func (l *leader) alignAll() error {
	meta := l.node.Metadata()
	var behind []string
	l.eachGroup(func(g *group) {
		if g.differences(meta) != nil {
			behind = append(behind, g.name)
		}
	})
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, name := range behind {
		work.Go(func() error { return l.align(l.term, name) })
	}
	return work.Wait()
}

// align brings the group's topics up to this node's metadata.
func (l *leader) align(ctx context.Context, name string) error {
	meta := l.node.Metadata()
	var e *align
	err := l.locked(func(s *state) error {
		g := s.groups[name]
		e = g.differences(meta)
		if e != nil && s.checkGrowth(g, e.grown) != nil {
			// The group's polls report this. Its other requests, which may make room, must still work.
			e.grown = nil
		}
		return nil
	})
	if e == nil || len(e.deleted)+len(e.grown) == 0 {
		return err
	}
	if len(e.deleted) > 0 {
		// A topic may also be missing because this node has not yet heard of it. Dropping it then would lose commits.
		meta, err := l.node.Sync(ctx)
		if err != nil {
			return err
		}
		e.deleted = slices.DeleteFunc(e.deleted, func(id cluster.TopicID) bool { _, ok := meta.TopicByID(id); return ok })
	}
	_, err = l.propose(ctx, e)
	return err
}

// differences returns what meta says of g's topics that g does not know, or nil. g may be nil.
func (g *group) differences(meta *cluster.Metadata) *align {
	if g == nil {
		return nil
	}
	var deleted []cluster.TopicID
	var grown []topicRef
	for _, t := range g.topics {
		if now, ok := meta.TopicByID(t.id); !ok {
			deleted = append(deleted, t.id)
		} else if now.Partitions > len(t.partitions) {
			grown = append(grown, refOf(now))
		}
	}
	if deleted == nil && grown == nil {
		return nil
	}
	return &align{g.name, deleted, grown}
}
