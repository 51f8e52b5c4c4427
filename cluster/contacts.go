package cluster

import (
	"cmp"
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
	version        ClusterVersion
	release        string
	// tooOld says that it has been refused, and must be sent nothing.
	tooOld bool
	// furthest is the most progress that it has ever reported.
	furthest progress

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

// heartbeat is what each node tells each other, every tick. The first release sends only the three flags.
type heartbeat struct {
	hearsYou, stopping, full bool
	// own is the sender's progress, and yours the most that it has heard from the receiver.
	own, yours progress
}

func (h heartbeat) encode() []byte {
	var w wire.Writer
	w.Bool(h.hearsYou)
	w.Bool(h.stopping)
	w.Bool(h.full)
	h.own.write(&w)
	h.yours.write(&w)
	return w.B
}

func readHeartbeat(b []byte) heartbeat {
	r := wire.Reader{B: b}
	return heartbeat{r.Bool(), r.Bool(), r.Bool(), readProgress(&r), readProgress(&r)}
}

func (n *Node) receiveBeat(from greeting, h heartbeat) {
	if n.peers.heard(from, h) {
		n.inbox.post(n.loop.reviewPeers)
	}
	if n.rolledBack(h.yours, n.engine.Progress()) {
		n.inbox.post(func() {
			if n.rolledBack(h.yours, n.engine.Progress()) {
				n.loop.renewReplicas()
			}
		})
	}
}

// recall returns what a starting node must know about its own id.
func (cs *contacts) recall(asker greeting) (furthest progress, heardAt string) {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	c := cs.all[asker.node]
	if c == nil {
		return progress{}, ""
	}
	if c.up && c.incarnation != 0 && c.incarnation != asker.incarnation {
		heardAt = c.address
	}
	return c.furthest, heardAt
}

func (cs *contacts) refuse(from greeting) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.all[from.node]; c != nil {
		c.tooOld, c.version, c.release = true, from.version, from.release
	}
}

// versionOf returns the highest version that the node has announced in its present run.
func (cs *contacts) versionOf(id NodeID) ClusterVersion {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	if id == cs.self {
		return NewestVersion
	}
	if c := cs.all[id]; c != nil {
		return max(c.version, VersionSilent)
	}
	return VersionSilent
}

func (cs *contacts) releaseOf(id NodeID) string {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	if c := cs.all[id]; c != nil {
		return c.release
	}
	return ""
}

// heard takes a heartbeat, and reports whether it brings news.
func (cs *contacts) heard(from greeting, h heartbeat) bool {
	hearsUs, stopping, full := h.hearsYou, h.stopping, h.full
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.get(from.node)
	c.restarted = c.restarted || c.incarnation != 0 && c.incarnation != from.incarnation
	c.freed = c.freed || c.full && !full
	c.tooOld, c.version, c.release = false, from.version, from.release
	if h.own.after(c.furthest) {
		c.furthest = h.own
	}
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
	if l.transport == nil || !l.admitted.Load() || l.self() == 0 || *l.address.Load() == "" {
		return
	}
	l.peers.mu.RLock()
	defer l.peers.mu.RUnlock()
	// The listed addresses reach peers that have moved, which then tell their new ones.
	beats := map[string]heartbeat{}
	for _, address := range l.cfg.Peers {
		beats[address] = heartbeat{}
	}
	for _, c := range l.peers.all {
		if !beats[c.address].hearsYou {
			beats[c.address] = heartbeat{hearsYou: time.Since(c.heardAt) < silenceLimit, yours: c.furthest}
		}
	}
	delete(beats, *l.address.Load())
	delete(beats, "")
	for address, h := range beats {
		h.stopping, h.full, h.own = l.stopping.Load(), !l.engine.HasRoom(0), l.progressAt(l.engine.Progress())
		l.transport.Send(address, peer.Control, kindBeat, h.encode())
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

func (cs *contacts) addressOf(id NodeID) string {
	cs.mu.RLock()
	defer cs.mu.RUnlock()
	if c := cs.all[id]; c != nil && !c.tooOld {
		return c.address
	}
	return ""
}
