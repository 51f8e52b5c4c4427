package cluster

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/pause"
)

const (
	upkeepInterval = time.Second
	// upkeepPause keeps a burst of requests for upkeep from taking a core.
	upkeepPause = 10 * time.Millisecond
	// steadyTime is how long every node must have been up before replicas move only to even out the load.
	steadyTime = 5 * time.Second
)

// upkeep makes the changes of metadata that no request asks for. It runs on a goroutine of its own.
type upkeep struct {
	*local
	link    *link
	admin   *Admin
	exports *exports
	// wanted asks for a round before its time.
	wanted replica.Signal
}

// chore returns a change that is due, or nil.
type chore func(*meta.Metadata) *meta.Change

func (u *upkeep) run() {
	chores := []chore{u.raiseVersion, u.foundService}
	if u.cfg.clustered() {
		chores = append(chores, u.announce, u.heal, u.settle, u.balance)
	}
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-u.wanted:
		case <-u.ctx.Done():
			return
		}
		u.exports.expire()
		for _, c := range chores {
			u.do(c)
		}
		pause.For(u.ctx, upkeepPause)
	}
}

func (u *upkeep) do(c chore) {
	// Looking costs nothing, but a change is worked out again from current metadata.
	if u.host.Stopping() || !u.link.Admitted() || c(u.Metadata()) == nil {
		return
	}
	_, err := u.admin.update(u.ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) { return c(m), nil })
	if err != nil {
		u.log.Debug("upkeep will be retried", "error", err)
	}
}

// announce records this node's addresses.
func (u *upkeep) announce(m *meta.Metadata) *meta.Change {
	stored, listed := m.Member(u.self())
	current := stored
	current.Address = u.link.ownAddress()
	current.URL = u.cfg.URL
	if m.ClusterVersion() >= meta.VersionStrict {
		current.Kafka = u.cfg.Kafka
	}
	if !listed || current.Address == "" || current == stored {
		return nil
	}
	return &meta.Change{Member: &current}
}

// heal asks for a new replica in the place of each damaged one that has another to copy.
func (u *upkeep) heal(m *meta.Metadata) *meta.Change {
	var renewed []meta.Placement
	for _, r := range u.host.All() {
		if r.Sound() || r.Alone() {
			continue
		}
		p, _ := m.Placement(r.Log)
		if place := slices.Index(p.Replicas, r.ID); place >= 0 && len(p.Replicas) > 1 {
			renewed = append(renewed, p.Replacing(place, u.self()))
		}
	}
	return meta.Moving(renewed)
}

// settle ends the moves of the logs that this node leads, once they are over. The old replicas then go.
func (u *upkeep) settle(m *meta.Metadata) *meta.Change {
	var settled []meta.Placement
	for p := range m.Placements() {
		if !p.Moving {
			continue
		}
		if r := u.host.Leading(p.Log); r != nil && r.HasMembers(p) {
			settled = append(settled, p.Settled())
		}
	}
	return meta.Moving(settled)
}

// The remaining chores are the metadata leader's, so that two nodes do not pull against each other.

func (u *upkeep) leadsMetadata() bool {
	r := u.host.Leading(meta.MetadataLog)
	return r != nil && r.Condition != replica.Frozen
}

func (u *upkeep) balance(m *meta.Metadata) *meta.Change {
	if !u.leadsMetadata() {
		return nil
	}
	// A new cluster serves only once it has its version, or its first requests would be refused for lack of that.
	unheard := func(x meta.Member) bool { return u.peers.Unheard(x.ID) }
	if m.Forming > 0 && (slices.ContainsFunc(m.Members, unheard) || u.raiseVersion(m) != nil) {
		return nil
	}
	unsteady := func(x meta.Member) bool { return !u.peers.UpFor(x.ID, steadyTime) || !u.peers.HasRoom(x.ID) }
	return m.Balance(u.peers.Fit, !slices.ContainsFunc(m.Members, unsteady))
}

// raiseVersion ends a rolling upgrade.
func (u *upkeep) raiseVersion(m *meta.Metadata) *meta.Change {
	if !u.leadsMetadata() || len(m.Members) < m.Forming {
		return nil
	}
	common := meta.NewestVersion
	for _, x := range m.Members {
		// A node that is down may come back as an older release than it was.
		if !u.peers.Up(x.ID) {
			return nil
		}
		common = min(common, u.peers.Version(x.ID))
	}
	if common <= m.ClusterVersion() {
		return nil
	}
	return &meta.Change{RaiseTo: common}
}

func (u *upkeep) foundService(m *meta.Metadata) *meta.Change {
	if !u.leadsMetadata() {
		return nil
	}
	return m.FoundNextService()
}
