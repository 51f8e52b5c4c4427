// Package groups owns consumer groups and transactions: their rules, their
// stored format and their cursor. It knows nothing of HTTP, reaches disks and
// peers only through package cluster, and is not Go API for other programs.
//
// It has three layers.
//
//   - The state machine (state) changes only by applying entries of a group log.
//     It has no clock, I/O or randomness, so every replica computes the same state.
//     What its leader remembers besides, and decides from that, is in memory.go and is as pure.
//   - The coordinator drives one state machine. While it leads the log it answers
//     requests, reads records for polls, expires members and rolls transactions forward.
//   - The Client runs on any node, and sends each request to the right coordinator.
//
// Every "when" in the state is a log index. Indexes only rise, so one serves as
// the identity of a session, of an ownership and of a move.
package groups
