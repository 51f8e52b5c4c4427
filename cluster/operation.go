package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// operation is one kind of thing that can be asked of a log, on this node or another. Q is its request and A its answer.
// operations.go lists them.
type operation[Q, A any] struct {
	// kind names it between nodes.
	kind byte
	// serve answers calls from this node's replicas.
	serve func(*responder, context.Context, []*call[Q, A])
	codec codec[Q, A]

	// repeatable is set for an operation that changes its log. It reports whether a
	// request may be sent again when nobody knows whether it has taken effect.
	repeatable func(*Q) bool
	// anyReplica says that it needs no leader, waits that it may take as long as its context allows, and
	// bulk that its answers are large enough for a connection of their own.
	anyReplica, waits, bulk bool
}

// codec carries an operation's calls between nodes: each one's log and request there, and its error, hint and answer back.
type codec[Q, A any] interface {
	WriteRequests(*wire.Writer, []*call[Q, A])
	ReadRequests(*wire.Reader) []*call[Q, A]
	WriteAnswers(*wire.Writer, []*call[Q, A])
	ReadAnswers(*wire.Reader, []*call[Q, A])
}

// call is one request to one log, and what has come of it. Its request must not change once it has been sent.
type call[Q, A any] struct {
	log     meta.LogName
	request Q
	answer  A
	err     error
	// node answered. If it could not serve the call, hint is whom it takes for the leader.
	node, hint meta.NodeID
	// mayHaveApplied says that an earlier try may have taken effect.
	mayHaveApplied bool
}

// newCall returns a call of the operation.
func (*operation[Q, A]) newCall(log meta.LogName, request Q) *call[Q, A] {
	return &call[Q, A]{log: log, request: request}
}

// newCalls returns that many empty calls.
func (*operation[Q, A]) newCalls(count int) []*call[Q, A] {
	backing := make([]call[Q, A], count)
	calls := make([]*call[Q, A], count)
	for i := range calls {
		calls[i] = &backing[i]
	}
	return calls
}

// callsTo returns a call with the same request for each partition.
func (op *operation[Q, A]) callsTo(partitions []meta.Partition, request Q) []*call[Q, A] {
	calls := op.newCalls(len(partitions))
	for i, p := range partitions {
		calls[i].log = p.Log()
		calls[i].request = request
	}
	return calls
}

func failAll[Q, A any](calls []*call[Q, A], err error) {
	for _, c := range calls {
		c.err = err
	}
}

func firstError[Q, A any](calls []*call[Q, A]) error {
	for _, c := range calls {
		if c.err != nil {
			return c.err
		}
	}
	return nil
}

// dispatch takes each call to its log's leader, wherever that is or comes to be. Every error that it leaves is fit for a client.
func (op *operation[Q, A]) dispatch(ctx context.Context, r *router, calls ...*call[Q, A]) {
	var pace backoff
	for todo := calls; len(todo) > 0; {
		op.attempt(ctx, r, todo, pace.tries)
		var retry []*call[Q, A]
		for _, c := range todo {
			if op.repeatable != nil && outcomeUnknown(c.err) {
				c.mayHaveApplied = true
			}
			if !op.worthRetrying(r, c) {
				continue
			}
			retry = append(retry, c)
			if pace.pastElectionTime() {
				r.host.Wake(c.log)
			}
		}
		todo = retry
		if len(todo) > 0 && !pace.wait(ctx, r.ctx) {
			break
		}
	}
	for _, c := range calls {
		if c.err != nil {
			c.err = r.explain(c.log, c.err, c.mayHaveApplied)
		}
	}
}

// worthRetrying never repeats a write that may have taken effect, unless the leader can tell it for a repeat.
func (op *operation[Q, A]) worthRetrying(r *router, c *call[Q, A]) bool {
	switch {
	case c.err == nil:
		return false
	case outcomeUnknown(c.err):
		if op.repeatable != nil && !op.repeatable(&c.request) {
			return false
		}
	case !errors.Is(c.err, replica.ErrNotServed):
		return false
	}
	return !r.quorumDown(c.log)
}

// attempt asks each likely leader's node once, all at the same time.
func (op *operation[Q, A]) attempt(ctx context.Context, r *router, calls []*call[Q, A], tries int) {
	if !r.cfg.clustered() {
		op.ask(ctx, r, r.self(), calls...)
		return
	}
	byNode := byLikelyLeader(r, calls, tries)
	var asking sync.WaitGroup
	for node, some := range byNode {
		if len(byNode) == 1 {
			op.ask(ctx, r, node, some...)
		} else {
			asking.Go(func() { op.ask(ctx, r, node, some...) })
		}
	}
	asking.Wait()
	for _, c := range calls {
		if c.err == nil && tries > 0 && !op.anyReplica {
			r.lastLeaders.Store(c.log, c.node)
		}
	}
}

func byLikelyLeader[Q, A any](r *router, calls []*call[Q, A], tries int) map[meta.NodeID][]*call[Q, A] {
	byNode := map[meta.NodeID][]*call[Q, A]{}
	for _, c := range calls {
		node := r.likelyLeader(c.log, c.hint, tries)
		byNode[node] = append(byNode[node], c)
	}
	return byNode
}

// ask has one node, which may be this one, answer the calls.
func (op *operation[Q, A]) ask(ctx context.Context, r *router, node meta.NodeID, calls ...*call[Q, A]) {
	for _, c := range calls {
		var none A
		c.answer = none
		c.err = nil
		c.hint = 0
		c.node = node
	}
	if node == r.self() {
		op.serveHere(ctx, r.responder, calls)
	} else if err := op.forward(ctx, r.link, node, calls); err != nil {
		failAll(calls, err)
	}
}

func (op *operation[Q, A]) serveHere(ctx context.Context, s *responder, calls []*call[Q, A]) {
	if len(calls) == 0 {
		return
	}
	op.serve(s, ctx, calls)
	for _, c := range calls {
		if !errors.Is(c.err, replica.ErrNotServed) {
			continue
		}
		if own := s.host.Best(c.log); own != nil {
			c.hint = own.Status().Leader.Node()
		}
	}
}

func (op *operation[Q, A]) forward(ctx context.Context, k *link, node meta.NodeID, calls []*call[Q, A]) error {
	if !op.waits {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, replica.WriteTimeout+patience)
		defer cancel()
	}
	ctx, span := startSpan(ctx, "forward")
	defer span.End()

	w := wire.Writer{B: []byte{op.kind}}
	writeTrace(ctx, &w)
	op.codec.WriteRequests(&w, calls)
	lane := peer.Request
	if op.bulk {
		lane = peer.Copy
	}
	answers, err := k.call(ctx, node, lane, kindOperation, w.B)
	if err != nil {
		return err
	}
	r := wire.Reader{B: answers}
	op.codec.ReadAnswers(&r, calls)
	if r.Close() != nil {
		return errNoAnswer
	}
	return nil
}

// handler is an operation of any types, as the node that is asked sees it.
type handler interface {
	id() byte
	handle(context.Context, *responder, *wire.Reader) ([]byte, error)
}

func (op *operation[Q, A]) id() byte { return op.kind }

func (op *operation[Q, A]) handle(ctx context.Context, s *responder, r *wire.Reader) ([]byte, error) {
	calls := op.codec.ReadRequests(r)
	if err := r.Close(); err != nil {
		return nil, err
	}
	op.serveHere(ctx, s, calls)
	var w wire.Writer
	op.codec.WriteAnswers(&w, calls)
	return w.B, nil
}

// serveOperation answers what another node's forward sent.
func serveOperation(ctx context.Context, s *responder, payload []byte) ([]byte, error) {
	r := wire.Reader{B: payload}
	kind := r.Uint()
	ctx = readTrace(ctx, &r)
	for _, op := range operations {
		if uint64(op.id()) == kind {
			return op.handle(ctx, s, &r)
		}
	}
	return nil, problem.New(problem.Unavailable, "node %d runs an older release that does not know operation %d; finish the upgrade", s.self(), kind)
}
