package meta

import "slices"

// NodeID names a node within its cluster. It is never given to another node.
type NodeID uint32

// LogName names a Raft log within its cluster. It is never reused.
type LogName uint64

const (
	// MetadataLog holds the metadata. The services' logs follow it.
	MetadataLog LogName = 1
	// FirstPartitionLog is above every internal log.
	FirstPartitionLog LogName = MaxPartitions
)

// partitionLogName depends only on the entry that adds the partition, so the loss of another entry cannot shift it.
func partitionLogName(version uint64, index int) LogName {
	return LogName(version)*FirstPartitionLog + LogName(index)
}

// origin undoes partitionLogName.
func (l LogName) origin() (version uint64, index int) {
	return uint64(l / FirstPartitionLog), int(l % FirstPartitionLog)
}

// Internal reports whether the log is the metadata's or a service's, and not a partition.
func (l LogName) Internal() bool { return l < FirstPartitionLog }

// ReplicaID is a replica's Raft id: its node, and the version of the metadata that first named it.
// A replica that may have forgotten a vote or an entry never speaks again under its id; its node gets a new one.
type ReplicaID uint64

// newReplicaOn returns an id whose version is filled in when its change is applied.
func newReplicaOn(node NodeID) ReplicaID { return ReplicaID(node) << 32 }

// Node returns where the replica is.
func (r ReplicaID) Node() NodeID { return NodeID(r >> 32) }

// Version returns the version of the metadata that first named the replica.
func (r ReplicaID) Version() uint64 { return uint64(uint32(r)) }

// NodesOf returns the replicas' nodes in order, each once.
func NodesOf(ids []ReplicaID) []NodeID {
	nodes := make([]NodeID, 0, len(ids))
	for _, id := range ids {
		if !slices.Contains(nodes, id.Node()) {
			nodes = append(nodes, id.Node())
		}
	}
	return nodes
}

// Majority returns how many of that many voters make a majority.
func Majority(voters int) int { return voters/2 + 1 }
