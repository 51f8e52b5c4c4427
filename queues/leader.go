package queues

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/queues/rules"
)

// leader is a replica during one term as its log's leader.
type leader struct {
	*replica
	node *cluster.Node
	// term ends with the leadership, and all the work in background with it.
	term       context.Context
	background sync.WaitGroup
	// runners has one for each queue. The replica's mu guards it.
	runners map[string]*runner
}

// Lead serves as the log's leader until ctx ends.
func (r *replica) Lead(ctx context.Context) {
	l := &leader{replica: r, node: r.log.Node, term: ctx, runners: map[string]*runner{}}
	r.mu.Lock()
	r.leader = l
	for name := range r.state.Queues {
		l.follow(name)
	}
	r.mu.Unlock()

	<-ctx.Done()

	r.mu.Lock()
	r.leader = nil
	r.mu.Unlock()
	l.background.Wait()
}

// follow brings a queue's runner in line with the state. The caller holds mu.
func (l *leader) follow(name string) {
	q, current := l.state.Queues[name], l.runners[name]
	switch {
	case q == nil && current != nil:
		current.stop()
		delete(l.runners, name)
	case q == nil:
	case current != nil && current.match == q.Settings.Match:
		current.changed.raise()
	default: // A new runner reads the waiting records again, and so applies a new match to them.
		l.replaceRunner(q)
	}
}

// replaceRunner starts a runner, which begins once the queue's last one has stopped. The caller holds mu.
func (l *leader) replaceRunner(q *rules.Queue) {
	previous := l.runners[q.Settings.Name]
	next := newRunner(l, q)
	l.runners[q.Settings.Name] = next
	l.background.Go(func() {
		if previous != nil {
			previous.stop()
			<-previous.stopped
		}
		next.run()
	})
}

// Target names a queue. If ID is set, a later queue of that name will not do.
type Target struct{ Name, ID string }

// runner finds a queue's runner. It says that there is none only if this replica still led when it looked.
func (l *leader) runner(ctx context.Context, t Target) (*runner, error) {
	l.mu.Lock()
	r := l.runners[t.Name]
	l.mu.Unlock()
	if r != nil && (t.ID == "" || t.ID == r.id) {
		return r, nil
	}
	return nil, cmp.Or(l.log.Confirm(ctx), rules.ErrNotFound(t.Name))
}

func (l *leader) propose(ctx context.Context, entry []byte) (rules.Result, error) {
	result, err := l.log.Propose(ctx, entry)
	if err != nil {
		return rules.Result{}, err
	}
	return result.(rules.Result), nil
}

// change applies a Put or a Delete.
func (l *leader) change(ctx context.Context, e rules.Entry) (*none, error) {
	result, err := l.propose(ctx, rules.Encode(e))
	return &none{}, cmp.Or(err, result.Err)
}

func (l *leader) settingsOf(ctx context.Context, t *Target) (*Settings, error) {
	r, err := l.runner(ctx, *t)
	if err != nil {
		return nil, err
	}
	return r.currentSettings(), l.log.Confirm(ctx)
}

func (l *leader) names(ctx context.Context, _ *none) (*[]string, error) {
	l.mu.Lock()
	names := slices.Collect(maps.Keys(l.runners))
	l.mu.Unlock()
	return &names, l.log.Confirm(ctx)
}
