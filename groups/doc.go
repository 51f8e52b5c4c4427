// Package groups owns consumer groups and transactions: their rules, their stored format, their cursor,
// and the requests that nodes send each other about them. It knows nothing of HTTP, tokens or grants,
// reaches disks and peers only through package cluster, and is not Go API for other programs.
//
// # Layers
//
// The state machine changes only by applying the entries of a group log. It has no clock, I/O or
// randomness, so every replica computes the same state. Its types are in state.go and group.go, and its
// commands in membership.go, leave.go, rebalance.go, commit.go and transaction.go. What only the leader
// knows, and decides from that, is in leader_state.go and is as pure. The simulation tests run on these alone.
//
// A coordinator drives one state machine. While it leads the log, its leader answers requests (poll.go,
// changes.go, transact.go, describe.go), expires members (sweep.go) and writes transactions into
// their partitions (rollforward.go).
//
// A Client runs on any node. It checks a request, and takes it to the right leader (forward.go).
//
// Kafka's clients share a group's commits, but assign partitions themselves. Their rounds are package classic,
// which only the leader runs (kafka_leader.go). It stores each finished one (kafka_state.go).
//
// Kafka's transactions are package txn, on the log of their transactional id (txn_state.go). Its leader tells partitions
// and groups of each step (txn_steps.go). A group's log holds a transaction's offsets until it ends (txn_staged.go).
//
// # Time
//
// Every "when" in the state is a log index. Indexes only rise, so one also serves as the identity of
// a session, of an ownership (its epoch) and of a move. Whatever depends on a clock is decided by the
// leader, and written as an entry.
//
// # Safety rules
//
// A comment names each rule where it is enforced.
//
//   - One session: once a member has used a cursor of a newer session, its older cursors are refused.
//   - One owner: a cursor advances a partition only if its member has owned that since the poll, with no reset.
//   - Clean handover: a partition moves once its owner has committed all that it was given, or has run out of time.
//   - Polls in order: a transaction commits one poll, and only where the commits stand at that poll's start.
//   - Shares in order: each partition gets a log's transactions in the order of their indexes.
//   - One kind of member: a group has members that poll, or members that are Kafka clients, never both.
//   - No stale answer: each answer is backed by an applied entry, or by proof that the node still leads.
//   - Same result everywhere: no entry is skipped, a refused one changes no group, and what
//     applying one does can change only with formatVersion.
package groups
