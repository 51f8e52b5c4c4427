// Package kafka serves Kafka's wire protocol on the same topics, groups and tokens as HTTP.
// It translates, and reaches data only through package broker.
//
// Each connection has a reader and a writer (conn.go). The reader takes frames within the
// broker's memory budget (frame.go), and finds each one's handler in the table (requests.go).
// These rules hold:
//
//  1. Answers leave in the order of their requests.
//  2. A request starts once all before it are answered. Only a produce may start behind unanswered
//     produces: the reader submits it and does not wait, so they share a sync and keep their order.
//  3. Records are never forwarded or retried. A node that does not lead says so, and the client moves.
//  4. A nil slice in kmsg can be null on the wire, at which Java's client throws. Answers hold empty ones.
//
// docs/from-kafka.md says what clients see.
package kafka
