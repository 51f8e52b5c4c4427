package cluster

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/wire"
)

const (
	// silenceLimit is how long a peer may go unheard before it counts as down.
	silenceLimit = electionTicks * tickInterval
	// The calls to a peer are failed once it has been down for resetDelay. It is then dialled afresh each resetInterval.
	resetDelay    = 400 * time.Millisecond
	resetInterval = 1500 * time.Millisecond
)

// contact is what this node knows of another.
type contact struct {
	address     string
	incarnation uint64
	// heardAt is its last heartbeat, and mutualAt the last that said that it hears this node too.
	heardAt, mutualAt        time.Time
	hungUp, restarted, freed bool
	// It said that it is on its way down, or that its disk takes no more records.
	stopping, full bool

	// up has held, or not, since changedAt.
	up                 bool
	changedAt, resetAt time.Time
}

// contacts tracks which peers are alive. Only liveness depends on it, never safety.
type contacts struct {
	mu   sync.RWMutex
	self NodeID
	all  map[NodeID]*contact
}

// get needs the lock. A peer is taken to be up until it has had time to be heard.
func (cs *contacts) get(id NodeID) *contact {
	if cs.all[id] == nil {
		if cs.all == nil {
			cs.all = map[NodeID]*contact{}
		}
		now := time.Now()
		cs.all[id] = &contact{heardAt: now, mutualAt: now, changedAt: now, up: true}
	}
	return cs.all[id]
}

// follow takes the members from the metadata. An address that a peer gave itself is newer than the stored one.
func (cs *contacts) follow(m *Metadata, self NodeID) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.self = self
	for _, x := range m.Members {
		if x.ID != self {
			if c := cs.get(x.ID); c.incarnation == 0 || !c.up {
				c.address = cmp.Or(x.Address, c.address)
			}
		}
	}
	for id := range cs.all {
		if m.removed(id) {
			delete(cs.all, id)
		}
	}
}

// heard takes a heartbeat, and reports whether it brings news.
func (cs *contacts) heard(from greeting, beat []byte) bool {
	r := wire.Reader{B: beat}
	hearsUs, stopping, full := r.Bool(), r.Bool(), r.Bool()
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.get(from.node)
	c.restarted = c.restarted || c.incarnation != 0 && c.incarnation != from.incarnation
	c.freed = c.freed || c.full && !full
	c.address, c.incarnation = cmp.Or(from.address, c.address), from.incarnation
	if c.heardAt, c.hungUp, c.stopping, c.full = time.Now(), false, stopping, full; hearsUs {
		c.mutualAt = c.heardAt
	}
	return c.restarted || hearsUs && !c.up
}

// hungUp notes a closed connection, which is how a killed process shows at once.
func (cs *contacts) hungUp(from greeting) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.all[from.node]; c != nil && c.incarnation == from.incarnation {
		c.hungUp = true
	}
}

// peerEvent says that a node has come, gone or found room on its disk. gone also holds for one that is back from a restart.
type peerEvent struct {
	node NodeID
	gone bool
}

func (cs *contacts) review(n *Node) (events []peerEvent) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	now := time.Now()
	for id, c := range cs.all {
		up := !c.hungUp && now.Sub(c.mutualAt) < silenceLimit
		if c.freed {
			events, c.freed = append(events, peerEvent{node: id}), false
		}
		if up != c.up || c.restarted {
			events = append(events, peerEvent{id, !up || c.restarted})
			if up && !c.up {
				n.log.Info("a node is up", "node", id, "address", c.address)
			} else if !up && c.up {
				n.log.Warn("a node is down", "node", id, "address", c.address)
			}
			c.up, c.restarted, c.changedAt, c.resetAt = up, false, now, now.Add(resetDelay)
		}
		if !up && now.After(c.resetAt) && n.transport != nil {
			c.resetAt = now.Add(resetInterval)
			n.transport.Reset(c.address)
		}
	}
	return events
}

// beat sends the heartbeats. The loop does it, so a node whose disk hangs counts as down.
func (l *loop) beat() {
	if l.transport == nil || l.self() == 0 || *l.address.Load() == "" {
		return
	}
	l.peers.mu.RLock()
	defer l.peers.mu.RUnlock()
	// The listed addresses reach peers that have moved, which then tell their new ones.
	hears := map[string]bool{}
	for _, address := range l.cfg.Peers {
		hears[address] = false
	}
	for _, c := range l.peers.all {
		hears[c.address] = hears[c.address] || time.Since(c.heardAt) < silenceLimit
	}
	delete(hears, *l.address.Load())
	delete(hears, "")
	for address, heard := range hears {
		var w wire.Writer
		w.Bool(heard)
		w.Bool(l.stopping.Load())
		w.Bool(!l.engine.HasRoom(0))
		l.transport.Send(address, peer.Control, kindBeat, w.B)
	}
}

func (cs *contacts) is(id NodeID, test func(*contact) bool) bool {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	c := cs.all[id]
	return id == cs.self || c != nil && test(c)
}

func (cs *contacts) up(id NodeID) bool { return cs.is(id, func(c *contact) bool { return c.up }) }

// willing reports whether the node is up and not on its way down.
func (cs *contacts) willing(id NodeID) bool {
	return cs.is(id, func(c *contact) bool { return c.up && !c.stopping })
}

func (cs *contacts) full(id NodeID) bool {
	return !cs.is(id, func(c *contact) bool { return !c.full })
}

func (cs *contacts) upFor(id NodeID, d time.Duration) bool {
	return cs.is(id, func(c *contact) bool { return c.up && time.Since(c.changedAt) >= d })
}

// upWithin reports whether the node is up, or was less than d ago.
func (cs *contacts) upWithin(id NodeID, d time.Duration) bool {
	return cs.is(id, func(c *contact) bool { return c.up || time.Since(c.changedAt) < d })
}

// preferUp leaves out the nodes that are down, if enough remain.
func (cs *contacts) preferUp(nodes []NodeID, enough int) []NodeID {
	if up := slices.DeleteFunc(slices.Clone(nodes), func(id NodeID) bool { return !cs.up(id) }); len(up) >= enough {
		return up
	}
	return nodes
}

func (cs *contacts) addressOf(id NodeID) string {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	if c := cs.all[id]; c != nil {
		return c.address
	}
	return ""
}
