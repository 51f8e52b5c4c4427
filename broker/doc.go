// Package broker is what every listener shares: who may do what, how much memory
// and how many waits clients may hold, the creation of missing topics, and the counters.
// A listener translates one protocol, and reaches data only through this package.
// It is given a Broker and never a node, so it cannot skip a check.
//
// A listener's duties, for each request:
//
//  1. Begin a [Call], for a [Principal] that [Broker.Authenticate] returned. If each request
//     carries its own credential, begin with the zero Principal and use [Call.Authenticate].
//  2. Grow Call.RequestMemory before it allocates for the request's bytes, and
//     Call.AnswerMemory for what it encodes. The broker counts what it reads itself.
//  3. Ask the Call for the part that does the work. Each part checks its own grants.
//  4. End the Call once the answer is written. Records that were read are valid until then.
//  5. Word an error for its protocol, from the error's problem.Code and problem.Hint.
//
// The parts:
//
//	Call.Producer   produce.go       store records in one topic
//	Call.NewShare   submit.go        store records in partitions that this node leads, without waiting
//	Call.FetchLed   fetch_led.go     read those partitions; layout.go says who leads which
//	Call.Transact   transaction.go   store records and commit a poll, all or nothing
//	Call.Reader     reader.go        fetch from one topic; stream.go follows it
//	Call.Group      group.go         poll, commit and manage one consumer group
//	Call.ListGroups group.go
//	Call.KafkaGroup kafka_group.go   the same groups, for members that assign partitions themselves
//	Call.TransactionalID  kafka_transaction.go  begin and end Kafka's transactions, and list or abort them
//	Call.Worker     queue.go         receive and settle one queue's records
//	Call.Queues     queues.go        list, describe and change queues
//	Call.Topics     topics.go        list, describe and change topics
//	Call.Tokens     tokens.go        make, list and revoke tokens
//	Call.Hooks      hooks.go         make, describe and delete hooks
//	Call.Receiver   hook_events.go   store the webhooks that a hook's sender has signed
//	Call.Cluster    cluster.go       nodes and backups
//
// A new feature is a new part: a small type that only a Call can make, after a check
// of grants. A new protocol is a package beside server, which cmd/brock gives the same Broker.
//
// Nothing here knows of HTTP or of any other protocol. It is not an API for other programs.
package broker
