package cluster

import (
	"context"
	"fmt"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/internal/problem"
)

// incoming hands what other nodes send to the part that deals with it. The transport's goroutines call it.
type incoming struct{ *Node }

var errNotMember = fmt.Errorf("the caller is no member of this node's cluster, so %w", replica.ErrNotServed)

// checkConnection refuses a connection from a node that is too old for the cluster. The reason reaches that node.
func (in incoming) checkConnection(greeting []byte) error {
	from := roster.ParseGreeting(greeting)
	err := in.Metadata().CheckPeerVersion(from.Version)
	if err != nil && from.Cluster == in.dir.Identity().Cluster {
		in.peers.Refused(from)
	}
	return err
}

func (in incoming) hangUp(greeting []byte) {
	if from := roster.ParseGreeting(greeting); in.link.isMember(from) {
		in.peers.HungUp(from)
		in.host.ReviewPeers()
	}
}

func (in incoming) message(greeting []byte, kind peer.Kind, payload []byte) {
	from := roster.ParseGreeting(greeting)
	if !in.link.isMember(from) {
		return
	}
	switch kind {
	case kindParcel:
		in.host.Deliver(payload)
	case kindHeartbeat:
		in.heartbeat(from, roster.ParseHeartbeat(payload))
	}
}

func (in incoming) heartbeat(from roster.Greeting, h roster.Heartbeat) {
	hasNews := in.peers.Heard(from, h)
	if hasNews {
		in.host.ReviewPeers()
	}
	rolledBack := func() bool { return in.link.rolledBack(h.Yours) }
	if rolledBack() {
		_ = in.host.RenewReplicasIf(in.ctx, rolledBack) // the next heartbeat says the same
	}
}

func (in incoming) call(ctx context.Context, greeting []byte, kind peer.Kind, payload []byte) []byte {
	from := roster.ParseGreeting(greeting)
	if kind == kindHello {
		return in.enrolment.serveHello(from)
	}
	return encodeReply(in.serve(ctx, from, kind, payload))
}

func (in incoming) serve(ctx context.Context, from roster.Greeting, kind peer.Kind, payload []byte) ([]byte, error) {
	switch {
	case kind == kindJoin:
		return in.enrolment.serveJoin(ctx, from, payload)
	case !in.link.isMember(from):
		return nil, errNotMember
	case in.ctx.Err() != nil:
		return nil, replica.ErrClosed
	case kind == kindProbe:
		return in.responder.prober.serveProbe(payload)
	case kind == kindOperation:
		return serveOperation(ctx, in.responder, payload)
	case kind == kindService:
		return in.responder.serveServiceCall(ctx, payload)
	}
	return nil, problem.New(problem.Unavailable, "node %d runs an older release that does not know request %d; finish the upgrade", in.self(), kind)
}
