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
	// version is the highest that it reads, and release its version of Brock. The first release sends neither.
	version ClusterVersion
	release string
}

// hello is the answer to a node that is starting: who answers, and what it knows of the asker.
type hello struct {
	greeting
	remembered progress
	// heardAt is where another process with the asker's node id is heard, if one is.
	heardAt string
}

func (n *Node) serveHello(from greeting) []byte {
	w := wire.Writer{B: n.greeting()}
	if from.cluster == n.identity.Load().Cluster {
		remembered, heardAt := n.peers.recall(from)
		remembered.write(&w)
		w.String(heardAt)
	}
	return w.B
}

func readHello(b []byte) hello {
	r := wire.Reader{B: b}
	return hello{greeting: takeGreeting(&r), remembered: readProgress(&r), heardAt: r.Text()}
}

func (n *Node) greeting() []byte {
	id := n.identity.Load()
	var w wire.Writer
	w.String(id.Cluster)
	w.Uint(uint64(id.Node))
	w.Uint(n.incarnation)
	w.String(*n.address.Load())
	w.Uint(uint64(NewestVersion))
	w.String(n.cfg.Release)
	return w.B
}

func readGreeting(b []byte) greeting { return takeGreeting(&wire.Reader{B: b}) }

func takeGreeting(r *wire.Reader) greeting {
	return greeting{r.Text(), NodeID(r.Uint()), r.Uint(), r.Text(), max(ClusterVersion(r.Uint()), VersionSilent), r.Text()}
}

// admitConnection refuses a node that is too old for the cluster. The reason reaches that node.
func (n *Node) admitConnection(from greeting) error {
	err := n.Metadata().checkVersion(from.version)
	if err != nil && from.cluster == n.identity.Load().Cluster {
		n.peers.refuse(from)
	}
	return err
}

// fellow reports whether the greeting is from another member of this node's cluster.
func (n *Node) fellow(from greeting) bool {
	id := n.identity.Load()
	m := n.Metadata()
	return n.admitted.Load() && id.Node != 0 && from.cluster == id.Cluster && from.node != id.Node &&
		!m.removed(from.node) && from.version >= m.ClusterVersion()
}

func (n *Node) listen() (err error) {
	// A peer's first call can come before Listen has returned.
	listening := make(chan struct{})
	defer close(listening)
	n.transport, err = peer.Listen(peer.Config{
		Listen: n.cfg.PeerListen, Secret: n.cfg.Secret, Network: n.cfg.Network, Logger: n.log, Greeting: n.greeting,
		Admit:     func(b []byte) error { <-listening; return n.admitConnection(readGreeting(b)) },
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
	case kind == kindBeat:
		n.receiveBeat(from, readHeartbeat(payload))
	}
}

func (n *Node) onCall(ctx context.Context, b []byte, kind peer.Kind, payload []byte) []byte {
	// A call's answer is its result and then its error, so that a large result is not copied.
	var out wire.Writer
	var err error
	switch from := readGreeting(b); {
	case kind == kindHello:
		out.B = n.serveHello(from)
	case kind == kindJoin:
		out.B, err = n.serveJoin(ctx, from, payload)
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
	if address := n.peers.addressOf(to); address != "" && n.transport != nil && n.admitted.Load() {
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
