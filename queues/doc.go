// Package queues hands out a topic's records one by one, with leases, retries, delays and dead letters.
// It drives the state machine of package rules on the queue logs, among which queues are spread by name.
// It knows nothing of HTTP or of tokens, and is not Go API for other programs.
//
// A log's leader has a runner for each of its queues: one goroutine that gathers what has arrived, makes one
// entry of it, and answers once that is applied. Whatever may wait for a partition has a goroutine of its own:
//
//	scan.go      reads a partition ahead, and gives the runner its records
//	letters.go   writes dead letters, each partition by itself
//	feed.go      runs the Pusher
//	load.go      reads leased records that the runner did not keep, on the node that was asked
//
// A [Client] takes requests to the leader, wherever that is.
package queues
