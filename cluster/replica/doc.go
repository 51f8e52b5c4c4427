// Package replica runs one node's replicas of the cluster's logs. It alone imports Raft.
//
// Every partition, the metadata and each service's log is a Raft log, and a single node is the case of one voter. One
// goroutine, the loop, drives all the replicas, so that they share each sync. Other goroutines use a Host: they submit
// writes and deliver messages through its inbox, and read what the loop publishes on each Replica. Reads of records
// never pass through the loop.
//
// The loop never routes a request, and never waits for another node: it can only hand bytes to a Network.
//
// A write goes through these files in order: submit.go (into the inbox), loop.go (out of it), propose.go (offsets, and
// into Raft), ready.go (to the disk and the followers) and apply.go (visible, and answered). These rules hold throughout:
//
//  1. Only a leader that has applied an entry of its own term gives out offsets, and Raft forwards no proposal. (apply.go)
//  2. A vote or an acknowledgement leaves only after the sync that it promises. (ready.go)
//  3. A write is answered only when its own entry is applied, not another that took its index. (apply.go)
//  4. An answer that was drawn from uncommitted entries waits until they commit. Only the refusal of
//     an idempotency key that another request is using goes at once, since it promises no more than that nothing is stored. (propose.go)
//  5. A replica that may have forgotten a vote or an entry never speaks again under its id. (amnesia.go)
package replica
