package cluster

import (
	"context"
	"time"
)

func (n *Node) awaitUntil(ctx context.Context, deadline time.Time, ranges []Range) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	n.Await(ctx, ranges)
}

// Await returns when a partition ends above its range's From, when ctx ends, or
// when something else calls for another look: a new leader, or a change to one of the topics.
func (n *Node) Await(ctx context.Context, ranges []Range) {
	var w watch
	defer w.close()
	var remote []*task
	for _, r := range ranges {
		if replica := n.replicas.best(r.Partition.log()); replica != nil && n.keepsUp(replica) {
			w.add(replica, r)
		} else {
			remote = append(remote, &task{question: question{log: r.Partition.log(), from: r.From}})
		}
	}
	var answered chan struct{}
	if len(remote) > 0 {
		answered = make(chan struct{}, len(remote))
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for node, tasks := range n.byLeader(remote, 0) {
			go func() {
				if n.ask(ctx, node, taskAwait, tasks...); firstError(tasks) != nil {
					pause(ctx, tickInterval) // the caller would otherwise spin while there is no leader
				}
				answered <- struct{}{}
			}()
		}
	}
	for m := n.Metadata(); !w.due() && !anyChanged(m, ranges); m = n.Metadata() {
		select {
		case <-w.changed:
		case <-m.Superseded():
		case <-answered:
			return
		case <-ctx.Done():
			return
		case <-n.ctx.Done():
			return
		}
	}
}

// keepsUp reports whether the replica applies new records about as soon as they are acknowledged.
func (n *Node) keepsUp(r *replica) bool {
	s := r.status.Load()
	return s.leading || s.leader != 0 && r.sound() && n.engine.HasReserve() && !n.copier.wants(r.name)
}

func anyChanged(m *Metadata, ranges []Range) bool {
	for i, r := range ranges {
		if t := r.Partition.Topic; i == 0 || t != ranges[i-1].Partition.Topic {
			if now, exists := m.TopicByID(t.ID); !exists || now.Partitions != t.Partitions {
				return true
			}
		}
	}
	return false
}

func (n *Node) serveAwait(ctx context.Context, tasks []*task) {
	var w watch
	defer w.close()
	for _, t := range tasks {
		r := n.replicas.best(t.log)
		if r == nil || !r.status.Load().leading {
			t.err = ErrNotLeader
			return
		}
		w.add(r, Range{From: t.from})
	}
	for !w.due() && ctx.Err() == nil {
		select {
		case <-w.changed:
		case <-ctx.Done():
		}
	}
}

// watch follows some of this node's replicas.
type watch struct {
	changed signal
	all     []watched
}

type watched struct {
	*replica
	Range
	status *status
}

func (w *watch) add(r *replica, at Range) {
	if w.changed == nil {
		w.changed = newSignal()
	}
	r.watchers.add(w.changed)
	w.all = append(w.all, watched{r, at, r.status.Load()})
}

func (w *watch) due() bool {
	for _, x := range w.all {
		if _, end := x.store.Bounds(); end > x.From || x.replica.status.Load() != x.status || x.status.leader == 0 && !x.status.leading {
			return true
		}
	}
	return false
}

func (w *watch) close() {
	for _, x := range w.all {
		x.watchers.remove(w.changed)
	}
}
