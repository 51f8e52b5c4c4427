// Package journal is the file that makes a commit durable: one frame, one write and one sync.
// Each unsealed segment has one. It is read only after a crash, to build the segment's store again.
// It knows nothing of what the keys and values mean.
//
// The caller's duties:
//
//   - Append from one goroutine at a time, with Seq counting up from 1, and never again after a failure.
//   - Begin each value with its checksum, as checksum.Stamp does.
//   - Store the journal's Tag durably before acknowledging anything, and give it to Replay.
//   - Remove the file only once all that it holds is durable elsewhere.
package journal
