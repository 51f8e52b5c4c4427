package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// What nodes say to each other. Nodes of different releases meet during an upgrade, so a changed layout takes a new number.
const (
	kindHeartbeat peer.Kind = 1
	kindParcel    peer.Kind = 2
	kindHello     peer.Kind = 3
	kindJoin      peer.Kind = 4
	kindProbe     peer.Kind = 5
	kindOperation peer.Kind = 6
	kindService   peer.Kind = 7
)

var (
	errUnreachable = fmt.Errorf("the other node cannot be reached, so %w", replica.ErrNotServed)
	// errNoAnswer means that a call may or may not have been served.
	errNoAnswer = errors.New("the other node did not answer")
)

// link is this node's way to the others, by their ids. It is safe for concurrent use once it listens.
type link struct {
	*local
	// transport is nil on a node with no peers.
	transport *peer.Transport
	// incarnation tells this run of the node from every other.
	incarnation uint64
	// address is where the others reach this node. It is empty until that is known.
	address atomic.Pointer[string]
	// admitted is set once the peers have had their chance to object to the directory. Until then the node is silent.
	admitted atomic.Bool
	// obstacle says why the node is not yet part of its cluster.
	obstacle atomic.Pointer[string]
}

func newLink(l *local) *link {
	k := &link{local: l, incarnation: rand.Uint64()}
	address := l.cfg.PeerAddress
	if address == "" && slices.Contains(l.cfg.Peers, l.cfg.PeerListen) {
		address = l.cfg.PeerListen
	}
	k.address.Store(&address)
	return k
}

func (k *link) listen(in incoming) (err error) {
	// A peer's first call can come before Listen has returned.
	listening := make(chan struct{})
	defer close(listening)
	k.transport, err = peer.Listen(peer.Config{
		Listen:   k.cfg.PeerListen,
		Secret:   k.cfg.Secret,
		Network:  k.cfg.Network,
		Logger:   k.log,
		Greeting: func() []byte { return k.greeting().Encode() },
		Admit: func(greeting []byte) error {
			<-listening
			return in.checkConnection(greeting)
		},
		OnMessage: in.message,
		OnCall:    in.call,
		OnHangUp:  in.hangUp,
	})
	return err
}

func (k *link) close() error {
	if k.transport == nil {
		return nil
	}
	return k.transport.Close()
}

func (k *link) ownAddress() string { return *k.address.Load() }

func (k *link) greeting() roster.Greeting {
	id := k.dir.Identity()
	return roster.Greeting{
		Cluster:     id.Cluster,
		Node:        id.Node,
		Incarnation: k.incarnation,
		Address:     k.ownAddress(),
		Version:     meta.NewestVersion,
		Release:     k.cfg.Release,
	}
}

// isMember reports whether the greeting is from another member of this node's cluster, whose messages may be heeded.
func (k *link) isMember(from roster.Greeting) bool {
	id, m := k.dir.Identity(), k.Metadata()
	if !k.Admitted() || id.Node == 0 || from.Cluster != id.Cluster {
		return false
	}
	return from.Node != id.Node && !m.Removed(from.Node) && from.Version >= m.ClusterVersion()
}

// reset drops the connections to an address. Later use dials again, with the greeting as it is then.
func (k *link) reset(address string) {
	if k.transport != nil {
		k.transport.Reset(address)
	}
}

// Admitted implements replica.Network.
func (k *link) Admitted() bool { return k.admitted.Load() }

// SendParcel implements replica.Network.
func (k *link) SendParcel(to meta.NodeID, lane peer.Lane, parcel []byte) {
	if address := k.peers.Address(to); address != "" && k.transport != nil && k.Admitted() {
		k.transport.Send(address, lane, kindParcel, parcel)
	}
}

// SendHeartbeats implements replica.Network.
func (k *link) SendHeartbeats(stopping bool) {
	if k.transport == nil || !k.Admitted() || k.self() == 0 || k.ownAddress() == "" {
		return
	}
	for address, h := range k.peers.Heartbeats(k.cfg.Peers) {
		if address == k.ownAddress() {
			continue
		}
		h.Stopping = stopping
		h.Full = !k.engine.HasRoom(0)
		h.Own = k.progressAt(k.engine.Progress())
		k.transport.Send(address, peer.Control, kindHeartbeat, h.Encode())
	}
}

func (k *link) progressAt(commits engine.Progress) roster.Progress {
	id := k.dir.Identity()
	return roster.Progress{Node: id.Node, Incarnation: k.incarnation, Since: id.Since, Commits: uint64(commits)}
}

// rolledBack reports whether a peer has seen this directory further on than it is, or than it was when this run
// began. A loss that is already known does not count.
func (k *link) rolledBack(remembered roster.Memory) bool {
	if k.engine.Loss() != "" {
		return false
	}
	return slices.ContainsFunc(remembered[:], func(seen roster.Progress) bool {
		own := k.progressAt(k.engine.ProgressAtOpen())
		if seen.Incarnation == k.incarnation {
			own = k.progressAt(k.engine.Progress())
		}
		return seen.Node == own.Node && seen.After(own)
	})
}

// call's error wraps replica.ErrNotServed if the other node surely did nothing, and is errNoAnswer if that is not known.
func (k *link) call(ctx context.Context, to meta.NodeID, lane peer.Lane, kind peer.Kind, payload []byte) ([]byte, error) {
	return k.callAddress(ctx, k.peers.Address(to), lane, kind, payload)
}

func (k *link) callAddress(ctx context.Context, address string, lane peer.Lane, kind peer.Kind, payload []byte) ([]byte, error) {
	if address == "" || k.transport == nil {
		return nil, errUnreachable
	}
	reply, err := k.transport.Call(ctx, address, lane, kind, payload)
	switch {
	case errors.Is(err, peer.ErrBusy):
		return nil, problem.New(problem.Overloaded, "the node at %s has too many requests under way; slow down and try again", address)
	case errors.Is(err, peer.ErrNotSent):
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	case err != nil:
		return nil, errNoAnswer
	}
	return parseReply(reply)
}
