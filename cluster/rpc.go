package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// What nodes say to each other. Nodes of different releases meet during an upgrade, so a changed layout takes a new number.
const (
	kindBeat  peer.Kind = 1
	kindRaft  peer.Kind = 2
	kindHello peer.Kind = 3
	kindJoin  peer.Kind = 4
	kindProbe peer.Kind = 5
	kindTasks peer.Kind = 6
	kindGroup peer.Kind = 7
)

// ErrNotLeader means that nothing was done, and that the request should go to the log's leader.
var ErrNotLeader = errors.New("this node does not lead the log")

// errNoAnswer means that a call may or may not have been served.
var errNoAnswer = errors.New("the other node did not answer")

// greeting says who is at the other end of a connection. cluster and node are empty until it has joined.
type greeting struct {
	cluster     string
	node        NodeID
	incarnation uint64
	address     string
}

func (n *Node) greeting() []byte {
	id := n.identity.Load()
	var w wire.Writer
	w.String(id.Cluster)
	w.Uint(uint64(id.Node))
	w.Uint(n.incarnation)
	w.String(*n.address.Load())
	return w.B
}

func readGreeting(b []byte) greeting {
	r := wire.Reader{B: b}
	return greeting{r.Text(), NodeID(r.Uint()), r.Uint(), r.Text()}
}

// fellow reports whether the greeting is from another member of this node's cluster.
func (n *Node) fellow(from greeting) bool {
	id := n.identity.Load()
	return id.Node != 0 && from.cluster == id.Cluster && from.node != id.Node && !n.Metadata().removed(from.node)
}

func (n *Node) listen() (err error) {
	// A peer's first call can come before Listen has returned.
	listening := make(chan struct{})
	defer close(listening)
	n.transport, err = peer.Listen(peer.Config{
		Listen: n.cfg.PeerListen, Secret: n.cfg.Secret, Network: n.cfg.Network, Logger: n.log, Greeting: n.greeting,
		Admit:     func([]byte) error { <-listening; return nil },
		OnMessage: n.onMessage, OnCall: n.onCall,
		OnHangUp: func(b []byte) {
			if from := readGreeting(b); n.fellow(from) {
				n.peers.hungUp(from)
				n.inbox.post(n.loop.reviewPeers)
			}
		},
	})
	return err
}

func (n *Node) onMessage(b []byte, kind peer.Kind, payload []byte) {
	switch from := readGreeting(b); {
	case !n.fellow(from):
	case kind == kindRaft:
		n.receiveParcel(payload)
	case kind == kindBeat && n.peers.heard(from, payload):
		n.inbox.post(n.loop.reviewPeers)
	}
}

func (n *Node) onCall(ctx context.Context, b []byte, kind peer.Kind, payload []byte) []byte {
	// A call's answer is its result and then its error, so that a large result is not copied.
	var out wire.Writer
	var err error
	switch from := readGreeting(b); {
	case kind == kindHello:
		out.B = n.greeting()
	case kind == kindJoin:
		out.B, err = n.serveJoin(ctx, payload)
	case !n.fellow(from) || n.ctx.Err() != nil:
		err = ErrNotLeader
	case kind == kindProbe:
		out.B, err = n.serveProbe(payload)
	case kind == kindTasks:
		out.B, err = n.serveTasks(ctx, payload)
	case kind == kindGroup:
		out.B, err = n.serveGroupCall(ctx, payload)
	default:
		err = problem.New(problem.Unavailable, "node %d runs an older release that does not know request %d; finish the upgrade", n.self(), kind)
	}
	if err != nil {
		out.B = nil
		writeError(&out, err)
	}
	out.Bool(err != nil)
	return out.B
}

func (n *Node) send(to NodeID, lane peer.Lane, kind peer.Kind, payload []byte) {
	if address := n.peers.addressOf(to); address != "" && n.transport != nil {
		n.transport.Send(address, lane, kind, payload)
	}
}

// call returns ErrNotLeader if the other node surely did nothing, and errNoAnswer if that is not known.
func (n *Node) call(ctx context.Context, to NodeID, lane peer.Lane, kind peer.Kind, payload []byte) ([]byte, error) {
	return n.callAddress(ctx, n.peers.addressOf(to), lane, kind, payload)
}

func (n *Node) callAddress(ctx context.Context, address string, lane peer.Lane, kind peer.Kind, payload []byte) ([]byte, error) {
	if address == "" || n.transport == nil {
		return nil, ErrNotLeader
	}
	answer, err := n.transport.Call(ctx, address, lane, kind, payload)
	switch last := len(answer) - 1; {
	case errors.Is(err, peer.ErrBusy):
		return nil, problem.New(problem.Overloaded, "the node at %s has too many requests under way; slow down and try again", address)
	case errors.Is(err, peer.ErrNotSent):
		return nil, fmt.Errorf("%w: %w", ErrNotLeader, err)
	case err != nil || last < 0:
		return nil, errNoAnswer
	case answer[last] != 0:
		return nil, readError(&wire.Reader{B: answer[:last]})
	default:
		return answer[:last], nil
	}
}

// The kinds of error that cross between nodes.
const (
	wireNoError = iota
	wireNotLeader
	wireStaleSplit
	wireProblem
)

func writeError(w *wire.Writer, err error) {
	switch {
	case err == nil:
		w.Uint(wireNoError)
	case errors.Is(err, ErrNotLeader):
		w.Uint(wireNotLeader)
	case errors.Is(err, errStaleSplit):
		w.Uint(wireStaleSplit)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		writeError(w, errWriteUnknown)
	default:
		w.Uint(wireProblem)
		w.Bytes(toJSON(problem.From(err)))
	}
}

func readError(r *wire.Reader) error {
	switch r.Uint() {
	case wireNoError:
		return nil
	case wireNotLeader:
		return ErrNotLeader
	case wireStaleSplit:
		return errStaleSplit
	}
	p := new(problem.Error)
	if json.Unmarshal(r.Bytes(), p) != nil {
		return errNoAnswer
	}
	return p
}
