// Package partition is the state machine of a partition's leader. It decides what each write means: which offsets its
// records get, whether it repeats an earlier one, and whether its conditions hold. It turns the writes that it accepts
// into the data of log entries. What an entry does once it is committed is the engine's business.
//
// It has no clock, network or goroutine, and knows nothing of Raft. Its caller must:
//
//  1. Make a Leader only once the stored log has every entry of earlier leaders applied, and drop it when the leadership ends.
//  2. Call Check and then Decide for each command, with no other command for this partition in between.
//  3. Propose every batch and entry that it is given, in order, since their offsets are already handed out.
//  4. Hold each answer back for as long as its Step says.
//  5. Call Applied after applying entries.
//
// A new rule about what a partition accepts is a new Command, or a new case in one.
package partition
