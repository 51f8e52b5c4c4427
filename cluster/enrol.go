package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/internal/problem"
)

const (
	helloTimeout = 2 * time.Second
	enrolPause   = 50 * time.Millisecond
	// obstacleInterval is how often a node that cannot join says why.
	obstacleInterval = 5 * time.Second
)

// These end the start of a node whose directory does not belong where it is.
var (
	errForeign       = errors.New("two clusters cannot be merged; start all nodes but those of one cluster with empty data directories")
	errDuplicateNode = errors.New("start this node with an empty data directory, and it joins as a new one")
)

// enrolment makes the node a working member of its cluster: it founds one, joins one, or finds that it already belongs.
type enrolment struct {
	*local
	link  *link
	admin *Admin
	// rejoin asks for that to be done again, after the node has given up its replicas.
	rejoin     replica.Signal
	wantUpkeep func()
}

// hellos is the answers of peers, by the address that was asked. This node's own is among them if it is listed.
type hellos map[string]roster.Hello

func (e *enrolment) run() {
	for e.enrol() {
		select {
		case <-e.rejoin:
		case <-e.ctx.Done():
			return
		}
	}
}

// enrol tries until the node belongs, and reports false if it never will.
func (e *enrolment) enrol() bool {
	loggedAt := time.Now()
	for {
		err := e.try()
		switch {
		case err == nil:
			e.link.obstacle.Store(nil)
			return true
		case errors.Is(err, errForeign), errors.Is(err, errDuplicateNode), errors.Is(err, problem.ErrNewerFormat):
			e.fail(err)
			return false
		case time.Since(loggedAt) > obstacleInterval:
			loggedAt = time.Now()
			e.log.Warn("not yet part of the cluster", "reason", err)
		}
		e.link.obstacle.Store(new(err.Error()))
		if !pause.For(e.ctx, enrolPause) {
			return false
		}
	}
}

func (e *enrolment) try() error {
	answers, silence := e.greet(e.cfg.Peers)
	if err := e.findAddress(answers); err != nil {
		return err
	}
	members, err := e.findCluster(answers)
	if err != nil {
		return err
	}
	if !e.link.Admitted() {
		if err := e.admit(answers, silence); err != nil {
			return err
		}
	}
	founder := slices.Min(e.cfg.Peers)
	switch {
	case e.host.Best(meta.MetadataLog) != nil:
		return nil
	case len(members) > 0:
		return e.join(members[0])
	case e.dir.Identity().Cluster != "":
		return errors.New("this node must renew its damaged replicas, and no other node of its cluster answers")
	case silence != nil:
		// The silent one may hold the cluster that this node was wiped from.
		return fmt.Errorf("a new cluster forms only when every peer answers: %w", silence)
	case !e.isOwn(answers[founder]):
		return fmt.Errorf("waiting for %s to found the cluster", founder)
	}
	return e.host.Found(e.ctx, e.found)
}

func (e *enrolment) isOwn(h roster.Hello) bool { return h.Incarnation == e.link.incarnation }

// greet returns the answers, and why one of the addresses gave none.
func (e *enrolment) greet(addresses []string) (answers hellos, silence error) {
	ctx, cancel := context.WithTimeout(e.ctx, helloTimeout)
	defer cancel()
	answers = hellos{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, address := range addresses {
		asking.Go(func() {
			reply, err := e.link.transport.Call(ctx, address, peer.Request, kindHello, nil)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				silence = err
			} else {
				answers[address] = roster.ParseHello(reply)
			}
		})
	}
	asking.Wait()
	return answers, silence
}

func (e *enrolment) serveHello(from roster.Greeting) []byte {
	h := roster.Hello{Greeting: e.link.greeting()}
	if from.Cluster == h.Cluster {
		h.Remembered, h.HeardAt = e.peers.Recall(from)
	}
	return encodeReply(h.Encode(), nil)
}

// findAddress settles where other nodes reach this one.
func (e *enrolment) findAddress(answers hellos) error {
	if e.link.ownAddress() != "" {
		return nil
	}
	own := e.link.transport.Addr()
	for address, h := range answers {
		if e.isOwn(h) {
			own = address
		}
	}
	if host, _, _ := net.SplitHostPort(own); net.ParseIP(host).IsUnspecified() {
		return errors.New("none of --peers leads to this node; list it there, or give --advertise-peer")
	}
	e.link.address.Store(&own)
	e.greetAfresh()
	return nil
}

// greetAfresh drops the connections that were made under an outdated greeting.
func (e *enrolment) greetAfresh() {
	for _, address := range e.cfg.Peers {
		e.link.reset(address)
	}
	e.wantUpkeep()
}

// findCluster returns the addresses of the other members of this node's cluster or, if it has none, of the one that it should join.
func (e *enrolment) findCluster(answers hellos) (members []string, err error) {
	own := e.dir.Identity().Cluster
	var strangers []string
	clusters := map[string]bool{}
	for address, h := range answers {
		switch {
		case e.isOwn(h) || h.Cluster == "":
		case h.Cluster == own || own == "":
			members = append(members, address)
			clusters[h.Cluster] = true
		default:
			strangers = append(strangers, address)
		}
	}
	switch {
	case len(strangers) > len(members):
		return nil, fmt.Errorf("%s belongs to cluster %s, but %s to cluster %s: %w", e.cfg.DataDir, own, strangers[0], answers[strangers[0]].Cluster, errForeign)
	case len(clusters) > 1:
		return nil, fmt.Errorf("the peers %v belong to different clusters", members)
	}
	return members, nil
}

// found makes this node the first of a new cluster.
func (e *enrolment) found() error {
	founder := meta.Member{Address: e.link.ownAddress(), URL: e.cfg.URL}
	m := meta.Found(meta.NewULID(time.Now()), founder, len(e.cfg.Peers))
	if err := e.engine.Drop(e.engine.Logs()); err != nil {
		return err
	}
	if err := e.dir.BecomeFirstNode(m, nil); err != nil {
		return err
	}
	e.greetAfresh()
	return nil
}
