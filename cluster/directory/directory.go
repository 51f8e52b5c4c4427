// Package directory ties a data directory to its place in a cluster: which cluster, and which node of it.
// A running node and the offline commands both go through it. It knows nothing of Raft or of other nodes.
package directory

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Identity is empty until the node has founded or joined a cluster.
type Identity struct {
	Cluster string      `json:"cluster"`
	Node    meta.NodeID `json:"node"`
	// Since is the version of the metadata at which the node last joined with an empty or
	// incomplete directory. It may have forgotten what its earlier replicas promised.
	Since uint64 `json:"since,omitempty"`
	// Unfinished is the offline command that was interrupted while it changed the directory.
	Unfinished string `json:"unfinished,omitempty"`
}

// The values of Identity.Unfinished.
const (
	UnfinishedRestore  = "restore"
	UnfinishedRecovery = "recover"
)

// ErrRecoveryUnfinished refuses a directory that only another recovery can use.
var ErrRecoveryUnfinished = errors.New("its recovery was interrupted; run `brock cluster recover --confirm` again")

// Directory is an open data directory and its identity. It is safe for concurrent use.
type Directory struct {
	Engine   *engine.Engine
	identity atomic.Pointer[Identity]
}

// Load reads the identity of an open directory. With ErrRecoveryUnfinished it returns the directory too.
func Load(e *engine.Engine) (*Directory, error) {
	var id Identity
	if stored := e.Identity(); len(stored) > 0 {
		if err := json.Unmarshal(stored, &id); err != nil {
			return nil, fmt.Errorf("read its identity: %w", err)
		}
	}
	d := &Directory{Engine: e}
	d.identity.Store(&id)
	switch id.Unfinished {
	case "":
		return d, nil
	case UnfinishedRestore:
		return nil, errors.New("a restore into it was interrupted; remove it and restore again")
	}
	return d, ErrRecoveryUnfinished
}

// Identity returns what was last stored.
func (d *Directory) Identity() Identity { return *d.identity.Load() }

// Self returns this node's id, or 0 if it has none yet.
func (d *Directory) Self() meta.NodeID { return d.identity.Load().Node }

// SetIdentity replaces the identity durably.
func (d *Directory) SetIdentity(id Identity) error {
	stored, err := json.Marshal(id)
	if err != nil {
		return err
	}
	if err := d.Engine.SetIdentity(stored); err != nil {
		return err
	}
	d.identity.Store(&id)
	return nil
}

// BecomeFirstNode makes the directory that of the only member of m. m becomes the whole of the metadata log, in the
// place of old if there is one. The identity comes last, so a crash before it leaves the directory as unfinished as it was.
func (d *Directory) BecomeFirstNode(m *meta.Metadata, old *engine.Log) error {
	if err := d.InstallSnapshot(m.Internal[0], engine.Index(m.Version), m.Encode(), old); err != nil {
		return err
	}
	return d.SetIdentity(Identity{Cluster: m.ClusterID, Node: meta.FirstNode})
}

// InstallSnapshot stores an internal log of one voter that holds only a snapshot, in the place of old if there is one.
func (d *Directory) InstallSnapshot(p meta.Placement, index engine.Index, snapshot []byte, old *engine.Log) error {
	state := engine.State{Name: uint64(p.Log), Kind: engine.Internal, Applied: index, FloorTerm: 1}
	in := d.Engine.Import(WithSoleVoter(state, p.Replicas[0]), snapshot)
	if err := in.Finish(); err != nil {
		return err
	}
	_, err := in.Install(old, engine.HardState{})
	return err
}

// WithSoleVoter returns a log's state with id as its own replica and its only voter.
func WithSoleVoter(s engine.State, id meta.ReplicaID) engine.State {
	s.Replica = uint64(id)
	s.Membership = engine.Membership{Voters: []uint64{uint64(id)}}
	return s
}
