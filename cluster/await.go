package cluster

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/pause"
)

func (r *Reader) awaitUntil(ctx context.Context, deadline time.Time, ranges []Range) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r.Await(ctx, ranges)
}

// Await returns when a partition ends above its range's From, when ctx ends, or
// when something else calls for another look: a new leader, or a change to one of the topics.
func (r *Reader) Await(ctx context.Context, ranges []Range) { r.await(ctx, ranges, false) }

// AwaitLed is Await for FetchLed. With uncommitted, it counts the offsets that open transactions hold back.
func (r *Reader) AwaitLed(ctx context.Context, ranges []Range, uncommitted bool) {
	r.await(ctx, ranges, uncommitted)
}

func (r *Reader) await(ctx context.Context, ranges []Range, uncommitted bool) {
	var watch replica.Watch
	defer watch.Close()
	var remote []*call[fromOffset, none]
	for _, at := range ranges {
		log := at.Partition.Log()
		if own := r.host.Best(log); own != nil && r.keepsUp(own) {
			watch.Add(own, at.From, uncommitted)
		} else {
			remote = append(remote, awaitOp.newCall(log, fromOffset{at.From}))
		}
	}
	var answered <-chan struct{}
	if len(remote) > 0 {
		remoteCtx, cancel := context.WithCancel(ctx)
		defer cancel()
		answered = r.awaitLeaders(remoteCtx, remote)
	}
	for m := r.Metadata(); !watch.Due() && !anyTopicChanged(m, ranges); m = r.Metadata() {
		select {
		case <-watch.Changed():
		case <-m.Withdrawn():
		case <-answered:
			return
		case <-ctx.Done():
			return
		case <-r.ctx.Done():
			return
		}
	}
}

// awaitLeaders waits on each leader's node, and delivers whenever one of them answers.
func (r *Reader) awaitLeaders(ctx context.Context, calls []*call[fromOffset, none]) <-chan struct{} {
	byNode := byLikelyLeader(r.router, calls, 0)
	answered := make(chan struct{}, len(byNode))
	for node, some := range byNode {
		go func() {
			awaitOp.ask(ctx, r.router, node, some...)
			if firstError(some) != nil {
				pause.For(ctx, replica.TickInterval) // the caller would otherwise spin while there is no leader
			}
			answered <- struct{}{}
		}()
	}
	return answered
}

// keepsUp reports whether the replica applies new records about as soon as they are acknowledged.
func (r *Reader) keepsUp(own *replica.Replica) bool {
	s := own.Status()
	if s.Leading {
		return true
	}
	return s.Leader != 0 && own.Sound() && r.engine.HasReserve() && !r.copying(own.Log)
}

// anyTopicChanged reports whether a range's topic has been deleted, or has grown.
func anyTopicChanged(m *meta.Metadata, ranges []Range) bool {
	var checked *meta.Topic
	for _, at := range ranges {
		if at.Partition.Topic == checked {
			continue
		}
		checked = at.Partition.Topic
		if now, exists := m.TopicByID(checked.ID); !exists || now.Partitions != checked.Partitions {
			return true
		}
	}
	return false
}
