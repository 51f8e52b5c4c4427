// Package roster is what one node knows of the others: who is up, who has room, and which release each runs.
// It owns the greetings and heartbeats that carry that, and sends nothing itself.
//
// All of it may be a moment old, and is kept only in memory. Raft's safety never depends on it. It adds one
// guard that Raft lacks, as far as memory reaches: a node whose Progress has gone back is found out.
package roster
