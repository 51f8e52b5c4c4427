// Package engine stores a node's logs on disk: Raft entries, which for a
// partition are its record batches, in a chain of Badger stores called
// segments. It owns the stored format, the indexes, the compactor and the
// handling of a full or damaged disk. It knows nothing of Raft's rules, of
// topics or of the network, and it is not Go API for other programs.
//
// The caller's duties:
//
//   - Call Commit, Apply, Drop and Install for any one log from one goroutine.
//   - Apply only what Raft has committed, and never replace an applied entry.
//   - Run one Clean at a time.
//   - Repeat a Commit whose error is Temporary. Treat any other but ErrTooLarge as the end: nothing more is written.
//
// docs/storage-format.md describes the files.
package engine
