// Package pgsource copies PostgreSQL tables into topics, and then follows their changes by logical replication.
//
// It keeps one invariant: the topics hold the copied part of each table as it was at the stored position.
//
//  1. Events and the position after them are stored in one transaction (package checkpoint), so none is lost or repeated.
//  2. PostgreSQL is told only of a stored position. A slot that is ahead of it has lost changes, and stops the source.
//  3. A table is copied in the order of its primary key, and the position holds the last key. A session that finds a copy
//     unfinished takes a new snapshot, and first follows the slot up to that snapshot, keeping only the changes to rows
//     already copied. The rest are in the snapshot. A table that is added later is the case with no row copied.
//
// A session has three goroutines. The reader turns rows and changes into events, and puts them in the outbox. The
// writer stores whatever has gathered there. The third tells PostgreSQL how far the writer has got.
package pgsource
