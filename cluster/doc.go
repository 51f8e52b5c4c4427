// Package cluster is a node: it turns one data directory into topics that any node can serve. It knows nothing of
// HTTP, of tokens' rights or of the rules of consumer groups, and is not Go API for other programs.
//
// A Node is made of parts that each have one job:
//
//   - Writer, Reader and Admin are what requests use: produce, fetch, and changes of topics, tokens and nodes.
//   - The router takes an operation to a log's leader, wherever that is, and the responder answers it there.
//   - The link is the connection to the other nodes. The prober asks a majority, to make reads current.
//   - The enrolment, upkeep, copier and cleaner work in the background.
//
// The packages below it hold the metadata (meta), what a partition accepts (partition), Raft (replica), who is
// up (roster), the transport (peer), the directory's identity (directory) and the commands for a stopped node (offline).
//
// docs/architecture.md gives the reasoning.
package cluster
