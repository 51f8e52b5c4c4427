package cluster

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/brocklog/brock/engine"
)

// identity ties a data directory to its place in a cluster. It is empty until the node has founded or joined one.
type identity struct {
	Cluster string `json:"cluster"`
	Node    NodeID `json:"node"`
	// Since is the version at which the node last joined with an empty or
	// incomplete directory. It may have forgotten what its earlier replicas promised.
	Since uint64 `json:"since,omitempty"`
	// Unfinished is the offline command that was interrupted while it changed the directory.
	Unfinished string `json:"unfinished,omitempty"`
}

func readIdentity(e *engine.Engine) (id identity, err error) {
	if stored := e.Identity(); len(stored) > 0 {
		if err := json.Unmarshal(stored, &id); err != nil {
			return id, fmt.Errorf("read its identity: %w", err)
		}
	}
	switch id.Unfinished {
	case "":
		return id, nil
	case unfinishedRestore:
		return id, errors.New("a restore into it was interrupted; remove it and restore again")
	}
	return id, errRecoveryUnfinished
}

func (n *Node) setIdentity(id identity) error {
	if err := n.engine.SetIdentity(toJSON(id)); err != nil {
		return err
	}
	n.identity.Store(&id)
	return nil
}

// found makes this node the first of a new cluster. The identity comes last, so a crash before it starts afresh.
func (n *Node) found() error {
	const first NodeID = 1
	c := contents{ClusterID: newULID(), Version: 1, NextNode: first + 1,
		Members: []member{{ID: first, Address: *n.address.Load(), URL: n.cfg.URL}}}
	c.Internal[0] = foundedOn(metadataLog, first).stamped(c.Version).settled()
	for slot := range GroupLogs {
		if c.Internal[1+slot].Log = groupLogName(slot); len(n.cfg.Peers) <= 1 {
			c.Internal[1+slot] = foundedOn(groupLogName(slot), first).stamped(c.Version)
		}
	}
	if len(n.cfg.Peers) > 1 {
		c.Forming = len(n.cfg.Peers)
	} else {
		c.RaisedTo = NewestVersion
	}
	if err := n.engine.Drop(n.engine.Logs()); err != nil {
		return err
	}
	if err := installMetadata(n.engine, c, nil); err != nil {
		return err
	}
	return n.setIdentity(identity{Cluster: c.ClusterID, Node: first})
}

// installMetadata stores c as the whole of a metadata log of one voter, in the place of old if there is one.
func installMetadata(e *engine.Engine, c contents, old *engine.Log) error {
	return installSnapshot(e, c.Internal[0], engine.Index(c.Version), toJSON(c), old)
}

func installSnapshot(e *engine.Engine, p Placement, index engine.Index, snapshot []byte, old *engine.Log) error {
	in := e.Import(seated(engine.State{Name: uint64(p.Log), Kind: engine.Internal, Applied: index, FloorTerm: 1}, p.Replicas[0]), snapshot)
	if err := in.Finish(); err != nil {
		return err
	}
	_, err := in.Install(old, engine.HardState{})
	return err
}

// seated makes id the log's only voter.
func seated(s engine.State, id ReplicaID) engine.State {
	s.Replica, s.Membership = uint64(id), engine.Membership{Voters: []uint64{uint64(id)}}
	return s
}
