// Package roster is what one node knows of the others: who is up, who has room, and which release each runs.
// It owns the greetings and heartbeats that carry that, and sends nothing itself.
//
// All of it is hearsay that may be a moment old. Only liveness depends on it, never safety.
package roster
