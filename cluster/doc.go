// Package cluster turns one node's storage into topics that any node can
// serve. It owns the metadata, placement, replication, the routing of requests
// to leaders, the topic cursor, backups and the offline tools. It knows nothing
// of HTTP or of the rules of consumer groups, and is not Go API for other programs.
//
// Every partition, the metadata and each group log is a Raft log, and a single
// node is the case of one voter. One goroutine, the loop, drives all of a
// node's replicas, so that they share each sync. Other goroutines hand it
// writes through the inbox, and read what it publishes; reads of records never
// pass through it.
//
// docs/architecture.md gives the reasoning.
package cluster
