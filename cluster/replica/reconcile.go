package replica

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Found runs found, which stores a new cluster's first logs, and brings those into service.
func (h *Host) Found(ctx context.Context, found func() error) error {
	return h.inLoop(ctx, func(l *loop) error {
		if err := found(); err != nil {
			return err
		}
		return l.load()
	})
}

// AdoptMetadata gives a node that has just joined the metadata that it has no replica of yet.
func (h *Host) AdoptMetadata(ctx context.Context, m *meta.Metadata) error {
	return h.inLoop(ctx, func(l *loop) error {
		l.Metadata.Publish(m)
		return nil
	})
}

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
func (l *loop) adopt(store *engine.Log, old *Replica) error {
	r, err := l.open(store)
	if err != nil {
		return err
	}
	l.replicas.replace(r.Log, old, r)
	l.unsettled[r.Log] = true
	l.publishMetadataOf(r)
	r.placement, _ = l.Metadata.Load().Placement(r.Log)
	if r.Condition == Running {
		l.beginCandidacy(r)
	}
	return nil
}

// reconcile makes the node's replicas those that the metadata gives it.
func (l *loop) reconcile() {
	m := l.Metadata.Load()
	if m == l.reconciled && !l.reconcileAgain {
		return
	}
	logs := l.takeLogsToReconcile(m)
	l.reconciled = m
	l.reconcileAgain = false
	l.Peers.SetMembers(m)
	unwanted := l.updatePlacements(m, logs)
	l.stopOn(l.drop(unwanted, m))
	for _, log := range logs {
		p, _ := m.Placement(log)
		l.createMissing(m, p, p.All())
		if l.settled(log, p) {
			delete(l.unsettled, log) // a replica that was just created has put it there
		} else {
			l.unsettled[log] = true
		}
	}
	premature := l.premature
	l.premature = nil
	for _, e := range premature {
		l.receive(e)
	}
	l.WantUpkeep()
}

// takeLogsToReconcile returns, in order, the logs that have changed and those that an earlier round left unsettled.
func (l *loop) takeLogsToReconcile(m *meta.Metadata) []meta.LogName {
	for _, log := range m.LogsChangedSince(cmp.Or(l.reconciled, meta.Empty())) {
		l.unsettled[log] = true
	}
	logs := slices.Sorted(maps.Keys(l.unsettled))
	l.unsettled = map[meta.LogName]bool{} // a map that was once large stays slow to walk
	return logs
}

// settled reports whether the node has exactly the replicas of the log that its placement gives it.
func (l *loop) settled(log meta.LogName, p meta.Placement) bool {
	unlisted := func(r *Replica) bool { return !p.Lists(r.ID) }
	missing := func(id meta.ReplicaID) bool { return id.Node() == l.self() && l.replicas.find(log, id) == nil }
	return !slices.ContainsFunc(l.replicas.of(log), unlisted) && !slices.ContainsFunc(p.All(), missing)
}

// updatePlacements tells the logs' replicas their placements, and returns those that have none.
func (l *loop) updatePlacements(m *meta.Metadata, logs []meta.LogName) (unwanted []*Replica) {
	for _, log := range logs {
		p, _ := m.Placement(log)
		for _, r := range l.replicas.of(log) {
			// After a restart the metadata can be older than a replica, until the log is applied again.
			if !p.Lists(r.ID) && r.ID.Version() <= m.Version {
				unwanted = append(unwanted, r)
				continue
			}
			l.updatePlacement(r, p)
		}
	}
	return unwanted
}

func (l *loop) updatePlacement(r *Replica, p meta.Placement) {
	if p.Changed == r.placement.Changed {
		return
	}
	r.placement = p
	if r.leader != nil {
		l.wake(r)
	}
}

func (l *loop) createMissing(m *meta.Metadata, p meta.Placement, ids []meta.ReplicaID) {
	for _, id := range ids {
		if id.Node() == l.self() && l.replicas.find(p.Log, id) == nil {
			l.stopOn(l.create(m, p, id))
		}
	}
}

func (l *loop) create(m *meta.Metadata, p meta.Placement, id meta.ReplicaID) error {
	// If the node has lost writes, it may have had this replica before, and promised something under its id.
	forgotten := id.Version() < l.Directory.Identity().Since || l.engine.Loss() != ""
	switch {
	case forgotten && p.HasOneCopy():
		// The records are gone. The replica is frozen, so that their offsets are not given out again.
		state := directory.WithSoleVoter(emptyState(m, p.Log, id), id)
		state.Lost = true
		store := l.engine.Create(state)
		if _, err := l.engine.Commit([]engine.Update{{Log: store}}); err != nil && !engine.Temporary(err) {
			return err
		}
		return l.adopt(store, nil)
	case forgotten:
		// Its join has asked for a replica under a new id.
	case slices.Contains(p.Founders, id):
		state := emptyState(m, p.Log, id)
		state.Voters = convertIDs[uint64](slices.Sorted(slices.Values(p.Founders)))
		return l.adopt(l.engine.Create(state), nil)
	case slices.Contains(p.Replicas, id):
		l.WantCopy(p.Log, id)
	}
	return nil
}

// emptyState is that of a new log. Entry 1 stands for the founding, so every later replica is behind the floor and needs a copy.
func emptyState(m *meta.Metadata, log meta.LogName, id meta.ReplicaID) engine.State {
	state := engine.State{Name: uint64(log), Replica: uint64(id), Applied: 1, FloorTerm: 1, HardState: engine.HardState{Term: 1}}
	switch p, isPartition := m.PartitionOf(log); {
	case !isPartition:
		state.Kind = engine.Internal
	case p.Topic.Compact && p.Topic.IndexKeys:
		state.Kind = engine.CompactedIndexed
	case p.Topic.IndexKeys:
		state.Kind = engine.Indexed
	case p.Topic.Compact:
		state.Kind = engine.Compacted
	default:
		state.Kind = engine.Plain
	}
	return state
}

// drop removes replicas, once the metadata that calls for it is saved here. A restart with older metadata would found the logs anew.
func (l *loop) drop(unwanted []*Replica, m *meta.Metadata) error {
	metadata := l.replicas.best(meta.MetadataLog)
	if len(unwanted) == 0 || metadata == nil || metadata.Condition != Running || metadata.AppliedIndex() < m.Version {
		return nil
	}
	stores := make([]*engine.Log, len(unwanted))
	for i, r := range unwanted {
		l.retire(r)
		l.replicas.replace(r.Log, r, nil)
		stores[i] = r.Store
	}
	_, err := l.engine.Commit([]engine.Update{{Log: metadata.Store}})
	if err == nil {
		err = l.engine.Drop(stores)
	}
	if engine.Temporary(err) {
		return nil // the next start drops them
	}
	return err
}
