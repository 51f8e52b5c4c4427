// Package batch reads and writes Kafka's record batches, of magic 2, with every codec. It does no I/O.
// It trusts no length in what it reads, and allocates for a batch only what its caller has allowed.
package batch
