// Package engine stores a node's logs on disk: Raft entries, which for a partition are its record
// batches, in a chain of segments that all logs share. It owns the stored format, the compactor, the
// scrub, and the handling of a full or damaged disk. It knows nothing of Raft's rules, of topics or
// of the network, and it is not Go API for other programs.
//
// # The caller's duties
//
//   - Call Commit, Apply, Drop and Install for any one log from one goroutine. Any goroutine may read.
//   - Apply only what Raft has committed, and never replace an applied entry.
//   - Keep each entry within MaxEntryBytes, and leave its Data unchanged once it is committed.
//   - Repeat a Commit whose error is Temporary. Treat any other but ErrTooLarge as the end: nothing more is written.
//   - Run one Clean at a time, and one SaveCheckpoint at a time for each log.
//   - Close each Export, and end each Import with Install or Abort, its own or its Importer's.
//   - Use Verify and Repair only while nothing else uses the engine, with the scrub off.
//   - Let every other call return before Close.
//
// # Where to read
//
// An entry goes in through commit.go, which makes it durable, and partition.go, which says what applying
// it does. Records come out through read.go. roll.go begins the next segment, sealer.go seals the last, and
// recover.go does both after a crash. clean.go is the compactor, and scrub.go looks for damage.
// erasures.go hides an erased key's records, and purge.go takes them off the disk.
// transactions.go keeps Kafka's open transactions, outcomes.go finds how the others ended, and settle.go compacts them.
//
// Each format, and each job that needs no log's state, has a package below internal:
//
//	segment    one store and its index; open stores, sealing, building, removal
//	journal    the synced frames from which an unsealed store is built again
//	store      entries and states in Badger, which no other package imports
//	index      a segment's rows, keys and receipts, in memory and in their file
//	catalogue  the list of segments, and the commit mark
//	entry      the encoding of entries, batches and receipts
//	twin       files that hold their content twice
//	disk       free space, the ballast, descriptors, atomic replacement
//	checksum   the CRC
//	fault      damage, as against what the machine refuses for now
//
// docs/storage-format.md describes the files.
package engine
