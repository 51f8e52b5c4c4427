package cluster

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
)

// barrier makes sure that this node's metadata is current. It is safe for concurrent use.
//
// A request never joins a round of asking that is under way, which may have begun before
// a change that the request must see. All that arrive during one round share the next.
type barrier struct {
	*local
	router *router
	prober *prober

	mu sync.Mutex
	// next is the round that has waiters and has not begun. asking says that a goroutine is running rounds.
	next   *round
	asking bool
}

type round struct {
	done chan struct{}
	// passed may be read once done is closed.
	passed bool
}

// formedMetadata is currentMetadata for a cluster that has all its first nodes.
func (b *barrier) formedMetadata(ctx context.Context) (*meta.Metadata, error) {
	var pace backoff
	for {
		m, err := b.currentMetadata(ctx)
		if err != nil || m.Forming == 0 {
			return m, err
		}
		if !pace.wait(ctx, b.ctx) {
			return nil, problem.New(problem.Unavailable, "the cluster is forming, and has %d of its %d nodes; start the others", len(m.Members), m.Forming)
		}
	}
}

// currentMetadata returns metadata that has every change acknowledged, by any node, before the call.
func (b *barrier) currentMetadata(ctx context.Context) (*meta.Metadata, error) {
	var pace backoff
	for !b.pass(ctx) {
		if b.router.quorumDown(meta.MetadataLog) || !pace.wait(ctx, b.ctx) {
			return nil, b.errNoMajority()
		}
		if pace.pastElectionTime() {
			b.host.Wake(meta.MetadataLog)
		}
	}
	return b.Metadata(), nil
}

func (b *barrier) errNoMajority() error {
	if why := b.router.link.obstacle.Load(); why != nil {
		return problem.New(problem.Unavailable, "this node has not joined its cluster: %s", *why)
	}
	if m := b.Metadata(); m.Version > 0 && m.Internal[0].PlaceOf(b.self()) < 0 {
		return meta.ErrRemoved
	}
	if b.ctx.Err() != nil {
		return errStopping
	}
	return problem.New(problem.Unavailable, "this node cannot reach a majority of its cluster; try another node").WithHint(problem.HintCheckNodes, "")
}

// pass reports whether the metadata is now current as of some moment during the call.
func (b *barrier) pass(ctx context.Context) bool {
	r := b.host.Best(meta.MetadataLog)
	if r == nil || !b.router.link.Admitted() {
		return false
	}
	if r.Status().Leading && r.Alone() {
		return true
	}
	mine := b.joinNextRound()
	select {
	case <-mine.done:
		return mine.passed
	case <-ctx.Done():
		return false
	}
}

func (b *barrier) joinNextRound() *round {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = &round{done: make(chan struct{})}
	}
	if !b.asking {
		b.asking = true
		go b.runRounds()
	}
	return b.next
}

func (b *barrier) runRounds() {
	for {
		b.mu.Lock()
		this := b.next
		b.next = nil
		b.asking = this != nil
		b.mu.Unlock()
		if this == nil {
			return
		}
		if r := b.host.Best(meta.MetadataLog); r != nil {
			this.passed = b.catchUp(r)
		}
		close(this.done)
	}
}

// catchUp reports whether r now has all that was committed when it began. Each committed
// entry is with a majority, so it is at or below the last index of someone in any majority.
func (b *barrier) catchUp(r *replica.Replica) bool {
	ctx, cancel := context.WithTimeout(b.ctx, probeTimeout)
	defer cancel()
	p := &probe{log: r.Log, voters: r.Status().Voters, maxTerm: math.MaxUint64}
	b.prober.probeQuorum(ctx, []*probe{p})
	// The entry at that index may never commit, so the wait is bounded too.
	if !p.hasQuorum() || !r.AwaitApplied(ctx, p.lastIndex) {
		return false
	}
	// Under a newer membership, a majority of the old one proves nothing.
	return slices.Equal(r.Status().Voters, p.voters)
}
