package groups

import (
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/pause"
)

const (
	// idleSweepInterval is how long the sweeper sleeps when it has no deadline.
	idleSweepInterval = time.Hour
	// busySweepInterval is the longest that it sleeps after it has found work, which may not have taken effect.
	busySweepInterval = time.Second
)

// wakeSweeper never blocks.
func (l *leader) wakeSweeper() {
	select {
	case l.sweepNow <- struct{}{}:
	default:
	}
}

// sweep does what no request asks for, until the term ends: it expires members and groups, completes
// overdue moves and follows topic changes. It sleeps until a deadline or a change.
func (l *leader) sweep() {
	timer := time.NewTimer(idleSweepInterval)
	defer timer.Stop()
	var synced *meta.Metadata
	for l.term.Err() == nil {
		metadata := l.node.Metadata()
		next, err := l.sweepOnce()
		if err == nil && metadata != synced {
			err = l.syncAllTopics()
		}
		if err != nil {
			l.all.cfg.Logger.Debug("group upkeep will be retried", "group_log", l.log.Slot, "error", err)
			pause.For(l.term, retryPause)
			continue
		}
		synced = metadata
		timer.Reset(time.Until(next))
		select {
		case <-timer.C:
		case <-l.sweepNow:
		case <-metadata.Superseded():
		case <-l.term.Done():
		}
	}
}

// sweepOnce proposes the entries that are due, and returns when to look again.
func (l *leader) sweepOnce() (next time.Time, err error) {
	now := time.Now()
	next = now.Add(idleSweepInterval)
	var entries []command
	var toProbe []string
	err = l.locked(func(s *state) error {
		for _, g := range s.groups {
			var due []command
			due, next = g.dueEntries(now, next)
			entries = append(entries, due...)
			var expiry command
			expiry, next = l.expiryDue(g, now, next)
			if expiry != nil {
				entries = append(entries, expiry)
			}
			if slices.ContainsFunc(g.moving, func(p *partition) bool { return p.delivered.unknown }) {
				toProbe = append(toProbe, g.name)
			}
		}
		return nil
	})
	if err != nil {
		return next, err
	}
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, e := range entries {
		work.Go(func() error {
			_, err := l.propose(l.term, e)
			return err
		})
	}
	l.probeMoves(l.term, toProbe...)
	for _, name := range toProbe {
		work.Go(func() error { return l.completeMoves(l.term, name) })
	}
	foundWork := len(entries) > 0 || len(toProbe) > 0
	if soon := now.Add(busySweepInterval); foundWork && soon.Before(next) {
		next = soon
	}
	return next, work.Wait()
}
