package roster

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

const (
	// silenceLimit is how long a peer may go unheard, or not hear this node, before it counts as down.
	silenceLimit = time.Second
	// The calls to a peer are failed once it has been down for resetDelay. It is then dialled afresh each resetInterval.
	resetDelay    = 400 * time.Millisecond
	resetInterval = 1500 * time.Millisecond
)

// Config says what a Roster needs of its own node.
type Config struct {
	Self func() meta.NodeID
	// SelfHasRoom reports whether this node's disk takes new records.
	SelfHasRoom func() bool
	// Reset drops the connections to an address. It must not call the Roster.
	Reset  func(address string)
	Logger *slog.Logger
}

// Roster tracks a node's peers. It is safe for concurrent use.
type Roster struct {
	cfg   Config
	mu    sync.RWMutex
	peers map[meta.NodeID]*peer
}

// peer is what this node knows of another.
type peer struct {
	address string
	// incarnation is 0 until the first heartbeat.
	incarnation    uint64
	version        meta.ClusterVersion
	release        string
	stopping, full bool
	// tooOld says that it has been refused, and must be sent nothing.
	tooOld   bool
	progress Memory

	// heardAt is its last heartbeat, and mutualAt the last that said that it hears this node too.
	heardAt, mutualAt time.Time
	hungUp            bool
	// restarted and freed are news that Review has not yet passed on.
	restarted, freed bool

	// up has held, or not, since changedAt. Only Review changes it.
	up                 bool
	changedAt, resetAt time.Time
}

// New returns a Roster that knows no peer.
func New(cfg Config) *Roster { return &Roster{cfg: cfg, peers: map[meta.NodeID]*peer{}} }

// entry needs the write lock. A new peer is taken to be up until it has had time to be heard.
func (r *Roster) entry(id meta.NodeID) *peer {
	if r.peers[id] == nil {
		now := time.Now()
		r.peers[id] = &peer{version: meta.VersionSilent, heardAt: now, mutualAt: now, changedAt: now, up: true}
	}
	return r.peers[id]
}

// SetMembers takes the members from the metadata.
func (r *Roster) SetMembers(m *meta.Metadata) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, member := range m.Members {
		if member.ID == r.cfg.Self() {
			continue
		}
		// An address that a live peer gave itself is newer than the stored one.
		p := r.entry(member.ID)
		if p.incarnation == 0 || !p.up {
			p.address = cmp.Or(member.Address, p.address)
		}
	}
	for id := range r.peers {
		if m.Removed(id) {
			delete(r.peers, id)
		}
	}
}

// Heard takes a heartbeat, and reports whether Review has news that should not wait.
func (r *Roster) Heard(from Greeting, h Heartbeat) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.entry(from.Node)
	if p.incarnation != 0 && p.incarnation != from.Incarnation {
		p.restarted = true
	}
	if p.full && !h.Full {
		p.freed = true
	}
	p.progress.add(h.Own)
	p.address = cmp.Or(from.Address, p.address)
	p.incarnation = from.Incarnation
	p.version = from.Version
	p.release = from.Release
	p.stopping = h.Stopping
	p.full = h.Full
	p.tooOld = false
	p.hungUp = false
	p.heardAt = time.Now()
	if h.HearsYou {
		p.mutualAt = p.heardAt
	}
	return p.restarted || (h.HearsYou && !p.up)
}

// HungUp notes a closed connection, which is how a killed process shows at once.
func (r *Roster) HungUp(from Greeting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.peers[from.Node]; p != nil && p.incarnation == from.Incarnation {
		p.hungUp = true
	}
}

// Refused notes a member that runs too old a release.
func (r *Roster) Refused(from Greeting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.peers[from.Node]; p != nil {
		p.tooOld = true
		p.version = from.Version
		p.release = from.Release
	}
}

// Event says that a node has come, gone or found room on its disk.
type Event struct {
	Node meta.NodeID
	// Gone also holds for a node that is back from a restart: whatever it led, it leads no more.
	Gone bool
}

// Review decides who is up, and returns what has changed since it last did.
func (r *Roster) Review() (events []Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for id, p := range r.peers {
		if p.freed {
			events = append(events, Event{Node: id})
			p.freed = false
		}
		up := !p.hungUp && now.Sub(p.mutualAt) < silenceLimit
		if up != p.up || p.restarted {
			events = append(events, Event{Node: id, Gone: !up || p.restarted})
			r.logChange(id, p, up)
			p.up = up
			p.restarted = false
			p.changedAt = now
			p.resetAt = now.Add(resetDelay)
		}
		if !up && now.After(p.resetAt) {
			p.resetAt = now.Add(resetInterval)
			r.cfg.Reset(p.address)
		}
	}
	return events
}

func (r *Roster) logChange(id meta.NodeID, p *peer, up bool) {
	switch {
	case up && !p.up:
		r.cfg.Logger.Info("a node is up", "node", id, "address", p.address)
	case !up && p.up:
		r.cfg.Logger.Warn("a node is down", "node", id, "address", p.address)
	}
}

// Heartbeats returns, by address, the part of the next heartbeat that differs from peer to peer.
// The listed addresses are among them, to reach peers that have moved, which then tell their new ones.
func (r *Roster) Heartbeats(listed []string) map[string]Heartbeat {
	r.mu.RLock()
	defer r.mu.RUnlock()
	beats := map[string]Heartbeat{}
	for _, address := range listed {
		beats[address] = Heartbeat{}
	}
	for _, p := range r.peers {
		if !beats[p.address].HearsYou {
			beats[p.address] = Heartbeat{HearsYou: time.Since(p.heardAt) < silenceLimit, Yours: p.progress}
		}
	}
	delete(beats, "")
	return beats
}

// Recall returns what a starting node must know about its own id. See Hello.
func (r *Roster) Recall(asker Greeting) (remembered Memory, heardAt string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	p := r.peers[asker.Node]
	if p == nil {
		return Memory{}, ""
	}
	if p.up && p.incarnation != 0 && p.incarnation != asker.Incarnation {
		heardAt = p.address
	}
	return p.progress, heardAt
}
