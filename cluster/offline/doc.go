// Package offline is what can be done to a stopped node's directory: verify and repair it, fill it
// from a backup, or make it a cluster of one. It opens the engine itself, and runs no Raft and no network.
package offline
