// Package history holds what the clients of a simulation or a fault run did and saw, and judges it against
// Brock's promises. It does no I/O, and is not API for other programs.
//
// Every operation is recorded as done, failed or unknown. A violation names the rule that was broken:
//
//	lost               an acknowledged or seen record is gone, against its topic's settings
//	resurrected        a deleted key is back
//	erased             an erased record was read
//	duplicate          a record was at two offsets
//	diverged           an offset held two records
//	failed-write       a refused record is stored
//	invented           a record was never sent
//	torn               a share or a transaction is partial
//	order, gap         records are out of order; a read steps over some
//	stale-read, latest a read or a lookup missed an acknowledged write
//	stale-metadata     a node missed the creation or deletion of a topic
//	commit-went-back   a commit fell
//	skipped            a commit passed a record that its group was never given
//	exactly-once       a pipeline, over HTTP or in Kafka's transactions, put out a record twice, or never
//	linearizable-*     Porcupine finds no order that explains the answers to appends, key conditions or commits
//	lease, redelivered a queue gave a record again within its lease, or after its acknowledgement
//	dead-letter        a letter is there twice, or is of an acknowledged record
//	key-order          a record went out before its key's last one was finished
//	replicas           a node's directory differs from the cluster's logs
//	crash              a process died unasked
//	unexpected-answer  an error had no fault to explain it
//	recovery           the cluster was not whole in time: 2 minutes after a fault of the harness
package history
