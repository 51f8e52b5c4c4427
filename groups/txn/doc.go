// Package txn is the coordinator of Kafka's transactions, as a state machine on one group log.
// It has no clock, I/O, goroutine or randomness, and knows nothing of records, offsets or the wire format.
//
// A transactional id is held by one producer at a time, which has at most one transaction open:
//
//	idle ──Add──▶ open ──End, or Fence, or Init by a successor──▶ idle
//
// The entry that ends a transaction is its decision, and nothing can undo it. Each change gives a [Step], which tells the
// transaction's participants, partitions and consumer groups, that it is open or how it ended. A participant takes
// records or offsets only between those two steps, so a late request cannot open a transaction that nobody ends.
//
// The caller's duties:
//
//  1. Use a State from one goroutine at a time, and change it only by applying a log's entries.
//  2. Give each participant its steps, and none before the id's earlier transactions have ended there.
//     A new leader starts again from [State.Steps].
//  3. Answer a request once the participants have all steps of its transactional id.
//  4. Call [State.Finish] once they have a step that ends a transaction, and [State.Fence] for each that is [Holder.Overdue].
package txn
