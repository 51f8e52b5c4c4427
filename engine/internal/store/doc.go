// Package store keeps one segment's entries and states in a Badger store. It alone imports Badger,
// and knows nothing of other segments, of journals, of indexes or of the catalogue.
//
// Badger leaves some things to its user, which this package and its callers make up for:
//
//   - It syncs a full value log within a write. On Linux, Brock sends the log to the disk as it grows.
//   - It repeats a failed flush for ever, and only logs that. Brock ends the flush, and exits.
//   - It takes descriptors, goroutines and a millisecond to open a store. Brock reads a sealed store with Badger's
//     table reader alone, and follows its pointers into the value logs.
//   - It remaps a value log under its readers if one transaction outgrows it. Brock bounds a transaction's bytes.
//   - It can return a damaged value as empty. Brock checks its own checksums.
//
// The caller's duties:
//
//   - Write from one goroutine at a time, and never again after a Write has failed.
//   - Before a Write or Close, make sure that the disk has room. Badger meets a full one as SIGBUS.
//   - Before opening, writing or closing, make sure that descriptors are free. Badger may end the process otherwise.
//   - Never open a sealed store for writing, since Badger cuts off what it cannot read.
//   - Let no read overlap Close, and keep nothing that a read's callback was given.
package store
