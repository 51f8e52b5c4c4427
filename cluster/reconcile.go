package cluster

import (
	"slices"

	"github.com/brocklog/brock/engine"
)

// load makes a replica of each stored log.
func (l *loop) load() error {
	if l.self() == 0 {
		return l.engine.Drop(l.engine.Logs()) // left by a founding that a crash cut short
	}
	for _, store := range l.engine.Logs() {
		if err := l.adopt(store, nil); err != nil {
			return err
		}
	}
	return nil
}

// adopt brings a stored log into service, in the place of old if there is one.
func (l *loop) adopt(store *engine.Log, old *replica) error {
	r, err := l.openReplica(store)
	if err != nil {
		return err
	}
	l.replicas.swap(r.name, old, r)
	l.publishMetadataOf(r)
	r.placement, _ = l.Metadata().placement(r.name)
	if r.condition == running {
		l.beginCandidacy(r)
	}
	return nil
}

// reconcile makes the node's replicas those that the metadata gives it.
func (l *loop) reconcile() {
	m := l.Metadata()
	if m == l.reconciled && !l.unsettled {
		return
	}
	l.reconciled, l.unsettled = m, false
	l.peers.follow(m, l.self())
	var unwanted []*replica
	for _, r := range l.replicas.all() {
		p, _ := m.placement(r.name)
		// After a restart the metadata can be older than a replica, until the log is applied again.
		if !p.lists(r.id) && r.id.version() <= m.Version {
			unwanted = append(unwanted, r)
		} else if p.Changed != r.placement.Changed {
			if r.placement = p; r.tenure != nil {
				l.touch(r)
			}
		}
	}
	l.stop(l.drop(unwanted, m))
	for p := range m.placements() {
		for _, ids := range [...][]ReplicaID{p.Replicas, p.Leaving} {
			for _, id := range ids {
				if id.node() == l.self() && l.replicas.find(p.Log, id) == nil {
					l.stop(l.create(m, p, id))
				}
			}
		}
	}
	early := l.early
	l.early = nil
	for _, e := range early {
		l.receive(e)
	}
	l.chores.raise()
}

func (l *loop) create(m *Metadata, p Placement, id ReplicaID) error {
	// If the node has lost writes, it may have had this replica before.
	forgotten := id.version() < l.identity.Load().Since || l.engine.Loss() != ""
	// Entry 1 stands for the founding, so every later replica is behind the floor and needs a copy.
	s := engine.State{Name: uint64(p.Log), Replica: uint64(id), Applied: 1, FloorTerm: 1, HardState: engine.HardState{Term: 1}}
	if at, ok := m.byLog[p.Log]; ok {
		if s.Kind = engine.Plain; at.Topic.Compact {
			s.Kind = engine.Compacted
		}
	}
	switch {
	case forgotten && p.lone():
		s = seated(s, id)
		s.Lost = true
		store := l.engine.Create(s)
		if _, err := l.engine.Commit([]engine.Update{{Log: store}}); err != nil && !engine.Temporary(err) {
			return err
		}
		return l.adopt(store, nil)
	case forgotten:
	case slices.Contains(p.Founders, id):
		s.Voters = convertIDs[uint64](slices.Sorted(slices.Values(p.Founders)))
		return l.adopt(l.engine.Create(s), nil)
	case slices.Contains(p.Replicas, id):
		l.copier.want(p.Log, id)
	}
	return nil
}

// drop first saves the metadata that calls for it. A restart with older metadata would found the logs anew.
func (l *loop) drop(unwanted []*replica, m *Metadata) error {
	source := l.replicas.best(metadataLog)
	if len(unwanted) == 0 || source == nil || source.condition != running || source.applied.Load() < m.Version {
		return nil
	}
	stores := make([]*engine.Log, len(unwanted))
	for i, r := range unwanted {
		l.retire(r)
		l.replicas.swap(r.name, r, nil)
		stores[i] = r.store
	}
	_, err := l.engine.Commit([]engine.Update{{Log: source.store}})
	if err == nil {
		err = l.engine.Drop(stores)
	}
	if engine.Temporary(err) {
		return nil // the next start drops them
	}
	return err
}
