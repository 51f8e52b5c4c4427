package replica

import (
	"context"
	"fmt"

	"github.com/brocklog/brock/cluster/meta"
)

// Machine is the state of an internal log. Only the loop calls it, so it must not block.
type Machine interface {
	// Apply must be deterministic. Its result goes to the proposer, if that is on this node.
	Apply(index uint64, entry []byte) any
	Snapshot() []byte
	// Restore replaces the state. An empty snapshot is an empty state.
	Restore(snapshot []byte) error
}

// Freezer is a Machine whose state may be too large to encode in the loop.
type Freezer interface {
	// Freeze is quick. Its result may run later on any goroutine, and returns what Snapshot would have now.
	Freeze() (snapshot func() []byte)
}

// Freeze is Freezer.Freeze for any machine.
func Freeze(m Machine) (snapshot func() []byte) {
	if f, ok := m.(Freezer); ok {
		return f.Freeze()
	}
	encoded := m.Snapshot()
	return func() []byte { return encoded }
}

func noSnapshot() []byte { return nil }

// Undecodable is what Apply returns for an entry that it cannot read. If Err wraps
// problem.ErrNewerFormat the node stops. Otherwise only that replica goes out of service.
type Undecodable struct{ Err error }

// Service is the Machine of a service's log, and the work of its leader.
type Service interface {
	Machine
	// Lead runs on a goroutine of its own while the replica leads, from when it has applied all earlier entries until ctx ends.
	// Calls never overlap.
	Lead(ctx context.Context)
}

// metadataMachine is the Machine of the metadata log.
type metadataMachine struct{ current *meta.Metadata }

// Apply returns the new version as a uint64, or 0 if the change conflicts.
func (m *metadataMachine) Apply(index uint64, entry []byte) any {
	next, err := m.current.Apply(index, entry)
	if err != nil {
		return Undecodable{fmt.Errorf("entry %d: %w", index, err)}
	}
	if next == m.current {
		return uint64(0)
	}
	m.current = next
	return index
}

func (m *metadataMachine) Snapshot() []byte { return m.current.Encode() }

func (m *metadataMachine) Restore(snapshot []byte) error {
	restored, err := meta.Parse(snapshot)
	if err != nil {
		return err
	}
	m.current = restored
	return nil
}

// publishMetadataOf makes a metadata replica's state the node's. It does nothing for any other replica.
func (l *loop) publishMetadataOf(r *Replica) {
	if m, ok := r.machine.(*metadataMachine); ok && r.Condition != AwaitingCopy {
		l.Metadata.Publish(m.current)
	}
}
