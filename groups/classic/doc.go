// Package classic is the membership of one of Kafka's classic groups, as its coordinator sees it.
// It has no clock, I/O, goroutine or randomness, and knows nothing of commits or of the wire format.
//
// The members share the work out themselves, in rounds:
//
//	Empty ──join──▶ Joining ──all have joined──▶ Syncing ──the leader's assignment is saved──▶ Stable
//	                   ▲                            │                                            │
//	                   └────── a member joins, changes, leaves or falls silent ──────────────────┘
//
// Protocols, metadata and assignments are opaque. A cooperative rebalance is two such rounds, and needs nothing more here.
//
// Only a finished round, a [Generation], is stored. A new coordinator starts from it, so a failover needs no round.
// One that was under way is lost, and its members join again.
//
// The caller's duties:
//
//  1. Use a Group from one goroutine at a time, and pass the time in.
//  2. Give Join and Sync reply functions that do not block. Each is called at most once, during that call or a later one.
//  3. After each call but Heartbeat and CheckCommit, store what [Group.NextSave] gives, one at a time,
//     and call [Group.Tick] at [Group.Deadline].
package classic
