package replica

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Export begins to read r whole, as it is now, and returns the header that an import needs first.
// For an internal log, opened is called before any later entry is applied.
func (h *Host) Export(ctx context.Context, r *Replica, opened func(applied uint64)) (x *engine.Export, header []byte, err error) {
	if r.Condition == Frozen {
		return nil, nil, h.shared.errFrozen(r.Log)
	}
	snapshot := noSnapshot
	open := func() (err error) {
		x, err = r.Store.Export(time.Now().UnixMilli())
		if err != nil {
			return err
		}
		if r.machine != nil {
			snapshot = Freeze(r.machine)
			opened(uint64(x.State.Applied))
		}
		return nil
	}
	if r.machine == nil {
		err = h.ReadFiles(r.Log, open)
	} else {
		// Only in the loop are the machine and the log at the same index.
		err = h.inLoop(ctx, func(*loop) error { return h.ReadFiles(r.Log, open) })
	}
	if err != nil {
		return nil, nil, err
	}
	return x, x.Header(snapshot()), nil
}

// Install switches to a finished copy in one step, unless the replica is no longer wanted or has no need of it.
func (h *Host) Install(ctx context.Context, in *engine.Import) error {
	return h.inLoop(ctx, func(l *loop) error { return l.install(in) })
}

func (l *loop) install(in *engine.Import) error {
	copied := in.State()
	log, id := meta.LogName(copied.Name), meta.ReplicaID(copied.Replica)
	if p, _ := l.Metadata.Load().Placement(log); !p.Lists(id) {
		return nil
	}
	var promises engine.HardState
	var oldStore *engine.Log
	old := l.replicas.find(log, id)
	if old != nil {
		// A replica that holds the copy's last entry may have acknowledged later ones, which it must not forget.
		if old.Condition != Running || old.holds(uint64(copied.Applied), copied.FloorTerm) {
			return nil
		}
		oldStore = old.Store
		promises = old.Store.State().HardState
		if copied.FloorTerm > promises.Term {
			promises.Vote = 0 // the vote was for an earlier term
		}
	}
	store, err := in.Install(oldStore, promises)
	if err != nil {
		return err
	}
	if old != nil {
		l.retire(old)
	}
	l.stopOn(l.adopt(store, old))
	if log == meta.MetadataLog {
		l.reconcileAgain = true // drops have waited for it
	}
	return nil
}

// Snapshot returns an internal log's machine and the index that it is at, or nothing if the replica cannot give one now.
func (h *Host) Snapshot(ctx context.Context, r *Replica) (index uint64, snapshot []byte, err error) {
	frozen := noSnapshot
	err = h.inLoop(ctx, func(*loop) error {
		if !r.closed && r.AppliedIndex() >= r.replayedIndex {
			index = r.AppliedIndex()
			frozen = Freeze(r.machine)
		}
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	return index, frozen(), nil
}
