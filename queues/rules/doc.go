// Package rules is the queues' state machine. It has no clock, disk, network or goroutine.
//
// A queue's state is in two parts. [Queue] is replicated, and holds only what cannot be worked out again: which
// offsets are still open, at a bit each, and a [Try] for each record that a worker has had. [Schedule] is the
// leader's alone, and says what comes next: the ready records, the timers and each key's line. A new leader
// builds it from the Queue and by reading the open records again. So a record that merely waits, for its time or
// for its key, costs no entry in the log and a bit in a snapshot.
//
// The leader must:
//
//  1. Have at most one [Batch] of a queue undecided, and propose it again until it is applied.
//  2. Give each op and its [Outcome] to [Schedule.Observe] before it plans the next batch.
//  3. Admit each lane's records in order, and put the [Pass] of those it skips before the [Lease] of any later one.
//  4. Put a batch's lapses before its other ops, which would otherwise undo an extension.
//
// The schedule only proposes. The Queue refuses any op that no longer fits, so a stale job does no harm.
package rules
