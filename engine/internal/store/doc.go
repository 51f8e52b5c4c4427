// Package store keeps one segment's entries and states in a Badger store. It alone imports Badger,
// and it makes up for what Badger leaves to its user: docs/architecture.md has the list.
// It knows nothing of other segments, of journals, of indexes or of the catalogue.
//
// The caller's duties:
//
//   - Write from one goroutine at a time, and never again after a Write has failed.
//   - Before a Write or Close, make sure that the disk has room. Badger meets a full one as SIGBUS.
//   - Before opening, writing or closing, make sure that descriptors are free. Badger may end the process otherwise.
//   - Never open a sealed store for writing, since Badger cuts off what it cannot read.
//   - Let no read overlap Close, and keep nothing that a read's callback was given.
package store
