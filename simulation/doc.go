// Package simulation runs whole clusters inside one test: real nodes, with Raft, TLS, storage and the HTTP API, on a
// network of in-memory pipes and the simulated clock of testing/synctest. It holds only tests.
//
// Random runs put the clients of package workload under a seeded schedule of faults. Scenarios arrange orders of events
// that are too rare to wait for. Package history judges both, and mutants show that it can convict.
//
// The seed fixes the schedule and the clients' choices, but not Go's scheduler or Raft's timeouts, so a repeat may not
// meet the same bug. A failure therefore prints all that happened.
//
// The clock moves only while every goroutine waits on a channel, a timer, a WaitGroup or a Cond. A node that holds a
// mutex across such a wait, while another goroutine wants that mutex, stops the clock, and the test then times out.
package simulation
