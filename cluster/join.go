package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/problem"
)

const (
	helloTimeout = 2 * time.Second
	enrolPause   = 50 * time.Millisecond
	// obstacleInterval is how often a node that cannot join says why.
	obstacleInterval = 5 * time.Second
)

// joinRequest asks for a place in the cluster, or for new replicas in a place that the node has.
type joinRequest struct {
	Node    NodeID `json:"node"`
	Address string `json:"address"`
	URL     string `json:"url"`
	// Forgetful says that any of the node's replicas may have lost something, and not only that of the metadata.
	Forgetful bool `json:"forgetful"`
}

type joinAnswer struct {
	Node     NodeID          `json:"node"`
	Since    uint64          `json:"since"`
	Metadata json.RawMessage `json:"metadata"`
}

// errForeign ends the start of a node whose directory belongs elsewhere.
var errForeign = errors.New("two clusters cannot be merged; start all nodes but those of one cluster with empty data directories")

// enrol makes the node a working member of its cluster.
func (n *Node) enrol() {
	toldAt := time.Now()
	for {
		err := n.tryEnrol()
		switch {
		case err == nil:
			n.obstacle.Store(nil)
			select {
			case <-n.rejoin:
				continue
			case <-n.ctx.Done():
				return
			}
		case errors.Is(err, errForeign), errors.Is(err, errDuplicateNode), errors.Is(err, problem.ErrNewerFormat):
			n.fail(err)
			return
		case time.Since(toldAt) > obstacleInterval:
			toldAt = time.Now()
			n.log.Warn("not yet part of the cluster", "reason", err)
		}
		if n.obstacle.Store(new(err.Error())); !pause(n.ctx, enrolPause) {
			return
		}
	}
}

func (n *Node) tryEnrol() error {
	answers, silent := n.greet(n.cfg.Peers)
	if err := n.findAddress(answers); err != nil {
		return err
	}
	id := *n.identity.Load()
	var fellows, strangers []string
	clusters := map[string]bool{}
	for address, g := range answers {
		switch {
		case g.incarnation == n.incarnation || g.cluster == "":
		case g.cluster == id.Cluster || id.Cluster == "":
			fellows, clusters[g.cluster] = append(fellows, address), true
		default:
			strangers = append(strangers, address)
		}
	}
	switch {
	case len(strangers) > len(fellows):
		return fmt.Errorf("%s belongs to cluster %s, but %s to cluster %s: %w", n.cfg.DataDir, id.Cluster, strangers[0], answers[strangers[0]].cluster, errForeign)
	case len(clusters) > 1:
		return fmt.Errorf("the peers %v belong to different clusters", fellows)
	}
	if !n.admitted.Load() {
		if err := n.admit(answers, silent); err != nil {
			return err
		}
	}
	switch {
	case n.replicas.best(metadataLog) != nil:
		return nil
	case len(fellows) > 0:
		return n.join(fellows[0], id)
	case id.Cluster != "":
		return errors.New("this node must renew its damaged replicas, and no other node of its cluster answers")
	case silent != nil:
		// The silent one may hold the cluster that this node was wiped from.
		return fmt.Errorf("a new cluster forms only when every peer answers: %w", silent)
	case answers[slices.Min(n.cfg.Peers)].incarnation != n.incarnation:
		return fmt.Errorf("waiting for %s to found the cluster", slices.Min(n.cfg.Peers))
	}
	err, stopped := inLoop(n.ctx, n, func() error {
		if err := n.found(); err != nil {
			return err
		}
		n.greetAfresh()
		return n.loop.load()
	})
	return errors.Join(err, stopped)
}

// greet returns the answers by address, this node's own among them, and why one did not answer.
func (n *Node) greet(addresses []string) (answers map[string]hello, silent error) {
	ctx, cancel := context.WithTimeout(n.ctx, helloTimeout)
	defer cancel()
	answers = map[string]hello{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, address := range addresses {
		asking.Go(func() {
			b, err := n.transport.Call(ctx, address, peer.Request, kindHello, nil)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				silent = err
			} else {
				answers[address] = readHello(b)
			}
		})
	}
	asking.Wait()
	return answers, silent
}

// findAddress settles where other nodes reach this one.
func (n *Node) findAddress(answers map[string]hello) error {
	if *n.address.Load() != "" {
		return nil
	}
	own := n.transport.Addr()
	for address, g := range answers {
		if g.incarnation == n.incarnation {
			own = address
		}
	}
	if host, _, _ := net.SplitHostPort(own); net.ParseIP(host).IsUnspecified() {
		return errors.New("none of --peers leads to this node; list it there, or give --advertise-peer")
	}
	n.address.Store(&own)
	n.greetAfresh()
	return nil
}

// greetAfresh drops the connections that were made under an outdated greeting.
func (n *Node) greetAfresh() {
	for _, address := range n.cfg.Peers {
		n.transport.Reset(address)
	}
	n.chores.raise()
}

func (n *Node) join(via string, id identity) error {
	request := joinRequest{id.Node, *n.address.Load(), n.cfg.URL, id.Node == 0 || n.engine.Loss() != ""}
	ctx, cancel := context.WithTimeout(n.ctx, 2*patience)
	defer cancel()
	b, err := n.callAddress(ctx, via, peer.Request, kindJoin, toJSON(request))
	var answer joinAnswer
	if err == nil {
		err = json.Unmarshal(b, &answer)
	}
	if err != nil {
		return fmt.Errorf("join through %s: %w", via, err)
	}
	m, err := parseMetadata(answer.Metadata)
	if err != nil {
		return err
	}
	if id.Cluster, id.Node = m.ClusterID, answer.Node; request.Forgetful {
		id.Since = answer.Since
	}
	if err := n.setIdentity(id); err != nil {
		return err
	}
	if err := n.engine.SetLoss(""); err != nil {
		return err
	}
	n.greetAfresh()
	n.log.Info("joined the cluster", "cluster", id.Cluster, "node", id.Node)
	_, err = inLoop(n.ctx, n, func() bool { n.loop.publishMetadata(m); return true })
	return err
}

// serveJoin adds a node. An empty node at a member's address is that member, wiped.
func (n *Node) serveJoin(ctx context.Context, from greeting, payload []byte) ([]byte, error) {
	var request joinRequest
	if err := json.Unmarshal(payload, &request); err != nil {
		return nil, err
	}
	var id NodeID
	m, err := n.update(ctx, func(m *Metadata, _ bool) (*change, error) {
		if err := m.checkVersion(from.version); err != nil {
			return nil, err
		}
		joiner := member{ID: m.NextNode}
		if i := slices.IndexFunc(m.Members, func(x member) bool {
			return x.ID == request.Node || request.Node == 0 && x.Address == request.Address
		}); i >= 0 {
			joiner = m.Members[i]
		} else if request.Node != 0 {
			return nil, errRemoved
		}
		if joiner.Leaving {
			return nil, problem.Invalid("node %d at this address is being removed; this one can join once that is done", joiner.ID)
		}
		id, joiner.Address, joiner.URL = joiner.ID, request.Address, request.URL
		return &change{Member: &joiner, Placements: m.renewals(id, request.Forgetful)}, nil
	})
	if err != nil {
		return nil, err
	}
	place := m.Internal[0].placeOf(id)
	if place < 0 {
		return nil, errRemoved
	}
	return toJSON(joinAnswer{id, m.Internal[0].Replicas[place].version(), toJSON(m.contents)}), nil
}

var errRemoved = problem.New(problem.Unavailable, "this node was removed from its cluster; stop it, or start it with an empty data directory to join anew")

// renewals gives the node a new replica of the metadata and, if all is set, of each log that has another to copy.
func (m *Metadata) renewals(node NodeID, all bool) (changed []Placement) {
	for p := range m.placements() {
		switch place := p.placeOf(node); {
		case p.Log == metadataLog && place < 0:
			changed = append(changed, p.adding(node))
		case place >= 0 && !p.lone() && (all || p.Log == metadataLog):
			changed = append(changed, p.replacing(place, node))
		}
	}
	return changed
}
