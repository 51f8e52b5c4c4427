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

func (o *office) ring() {
	select {
	case o.alarm <- struct{}{}:
	default:
	}
}

// sweep does what no request asks for, until the term ends: it expires members, completes
// overdue moves and follows topic changes. It sleeps until a deadline or a change.
func (o *office) sweep() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	var aligned *cluster.Metadata
	for o.term.Err() == nil {
		meta := o.node.Metadata()
		next, err := o.sweepOnce()
		if err == nil && meta != aligned {
			if err = o.alignAll(); err == nil {
				aligned = meta
			}
		}
		if err != nil {
			o.all.cfg.Logger.Debug("group upkeep will be retried", "group_log", o.log.Slot, "error", err)
			pause(o.term, retryPause)
			continue
		}
		timer.Reset(time.Until(next))
		select {
		case <-timer.C:
		case <-o.alarm:
		case <-meta.Superseded():
		case <-o.term.Done():
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (o *office) sweepOnce() (next time.Time, err error) {
	now := time.Now()
	next = now.Add(time.Hour)
	var work errgroup.Group
	work.SetLimit(fanOut)
	var entries []command
	var unknown []string
	err = o.locked(func(s *state) error {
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
		work.Go(func() error { _, err := o.propose(o.term, e); return err })
	}
	for _, name := range unknown {
		work.Go(func() error { o.probe(o.term, name); return o.settle(o.term, name) })
	}
	if again := now.Add(time.Second); len(entries)+len(unknown) > 0 && again.Before(next) {
		next = again
	}
	return next, work.Wait()
}

// settle completes the group's moves that are ready.
func (o *office) settle(ctx context.Context, name string) error {
	var e *release
	err := o.locked(func(s *state) error {
		if g := s.groups[name]; g != nil && len(g.moving) > 0 {
			e = g.releasable(time.Now())
		}
		return nil
	})
	if e != nil {
		_, err = o.propose(ctx, e)
	}
	return err
}

// settleAfter is settle for a request that has done its work, and must not fail any more.
func (o *office) settleAfter(ctx context.Context, name string) {
	if o.settle(ctx, name) != nil {
		o.ring()
	}
}

// probe bounds what earlier leaders gave of the group's moving partitions by those partitions' ends,
// so that an idle owner that has committed everything need not be heard from first.
func (o *office) probe(ctx context.Context, name string) {
	meta := o.node.Metadata()
	var moves []move
	var ps []cluster.Partition
	_ = o.locked(func(s *state) error {
		if g := s.groups[name]; g != nil {
			for _, p := range g.moving {
				if t, ok := meta.TopicByID(p.topic.id); ok && p.given.unknown && p.index < t.Partitions {
					moves, ps = append(moves, p.move()), append(ps, cluster.Partition{Topic: t, Index: p.index})
				}
			}
		}
		return nil
	})
	if len(ps) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	bounds := o.node.Bounds(ctx, ps)
	_ = o.locked(func(s *state) error {
		for i, b := range bounds {
			if b.Err == nil {
				s.groups[name].capGiven(moves[i], b.End)
			}
		}
		return nil
	})
}

func (o *office) alignAll() error {
	meta := o.node.Metadata()
	var behind []string
	if err := o.locked(func(s *state) error {
		for _, g := range s.groups {
			if g.differences(meta) != nil {
				behind = append(behind, g.name)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, name := range behind {
		work.Go(func() error { return o.align(o.term, name) })
	}
	return work.Wait()
}

// align brings the group's topics up to this node's metadata.
func (o *office) align(ctx context.Context, name string) error {
	meta := o.node.Metadata()
	var e *align
	if err := o.locked(func(s *state) error { e = s.groups[name].differences(meta); return nil }); e == nil {
		return err
	}
	if len(e.deleted) > 0 {
		// A topic may also be missing because this node has not yet heard of it. Dropping it then would lose commits.
		meta, err := o.node.Sync(ctx)
		if err != nil {
			return err
		}
		e.deleted = slices.DeleteFunc(e.deleted, func(id cluster.TopicID) bool { _, ok := meta.TopicByID(id); return ok })
	}
	_, err := o.propose(ctx, e)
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
