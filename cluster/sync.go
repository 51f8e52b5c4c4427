package cluster

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/brocklog/brock/internal/problem"
)

// Sync returns metadata that has every change acknowledged, by any node, before the call.
func (n *Node) Sync(ctx context.Context) (*Metadata, error) {
	for r := (retry{}); ; {
		m, err := n.current(ctx)
		if err != nil || m.Forming == 0 {
			return m, err
		}
		if !r.again(ctx, n) {
			return nil, problem.New(problem.Unavailable, "the cluster is forming, and has %d of its %d nodes; start the others", len(m.Members), m.Forming)
		}
	}
}

// current is Sync, also for a cluster that is still forming.
func (n *Node) current(ctx context.Context) (*Metadata, error) {
	for r := (retry{}); ; {
		replica := n.replicas.best(metadataLog)
		if replica != nil && n.admitted.Load() && (replica.status.Load().leading && replica.alone() || n.barrier.pass(ctx, n)) {
			return n.Metadata(), nil
		}
		if n.hopeless(metadataLog) || !r.again(ctx, n) {
			return nil, n.errNoMajority()
		}
		if r.slow() {
			n.rouse(metadataLog)
		}
	}
}

func (n *Node) errNoMajority() error {
	if why := n.obstacle.Load(); why != nil {
		return problem.New(problem.Unavailable, "this node has not joined its cluster: %s", *why)
	}
	if m := n.Metadata(); m.Version > 0 && m.Internal[0].placeOf(n.self()) < 0 {
		return errRemoved
	}
	if n.ctx.Err() != nil {
		return errStopping
	}
	return problem.New(problem.Unavailable, "this node cannot reach a majority of its cluster; try another node, and see GET /v1/cluster")
}

// barrier lets all the requests that arrive during one round of asking share the next.
type barrier struct {
	mu     sync.Mutex
	next   *round
	asking bool
}

type round struct {
	done   chan struct{}
	passed bool
}

func (b *barrier) pass(ctx context.Context, n *Node) bool {
	b.mu.Lock()
	if b.next == nil {
		b.next = &round{done: make(chan struct{})}
	}
	mine := b.next
	if !b.asking {
		b.asking = true
		go b.run(n)
	}
	b.mu.Unlock()
	select {
	case <-mine.done:
		return mine.passed
	case <-ctx.Done():
		return false
	}
}

func (b *barrier) run(n *Node) {
	for {
		b.mu.Lock()
		this := b.next
		b.next, b.asking = nil, this != nil
		b.mu.Unlock()
		if this == nil {
			return
		}
		this.passed = n.catchUp()
		close(this.done)
	}
}

// catchUp reports whether the metadata now has all that was committed when it began.
// Each committed entry is with a majority, so it is at or below the last index of someone in any majority.
func (n *Node) catchUp() bool {
	r := n.replicas.best(metadataLog)
	if r == nil {
		return false
	}
	p := &poll{replica: r, status: r.status.Load(), accept: math.MaxUint64}
	ctx, cancel := context.WithTimeout(n.ctx, probeTimeout)
	defer cancel()
	if n.canvass(ctx, []*poll{p}); !p.carried() {
		return false
	}
	if r.applied.Load() < p.lastIndex {
		changed := newSignal()
		r.watchers.add(changed)
		defer r.watchers.remove(changed)
		for r.applied.Load() < p.lastIndex {
			select {
			case <-changed:
			case <-ctx.Done():
				return false // that entry may never commit
			}
		}
	}
	// Under a newer membership, a majority of the old one proves nothing.
	return slices.Equal(r.status.Load().voters, p.status.voters)
}
