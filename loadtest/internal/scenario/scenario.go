// Package scenario holds the benchmark's scenarios: what is measured, on which systems, and against which targets.
//
// A scenario reads like a test. It stops at its first failure, through must and check, which therefore belong only on
// the scenario's own goroutine; load steps return their errors. A count that does not add up is a failure, and gives
// no figures. A missed target is a result like any other.
package scenario

// Scenario is one named measurement.
type Scenario struct {
	Name, Title string
	chart       bool
	// diskGB is the free space that a full-size run needs.
	diskGB float64
	run    func(*run)
}

// All lists the scenarios in the order in which they run. The longest come last.
var All = []Scenario{
	{"batch", "16 producers, 100 records a request", true, 3, batch},
	{"batch-kinds", "The same with incompressible values, and with TLS and a token", false, 3, batchKinds},
	{"single", "64 producers, one record a request", true, 1, single},
	{"replay", "4 readers, 1,000 records a request", true, 2, replay},
	{"cluster", "Three nodes on one machine, 16 producers of 100 records", true, 4, cluster},
	{"kafka-produce", "Producing through Kafka's protocol", false, 6, kafkaProduce},
	{"kafka-replay", "4 readers through Kafka's protocol", false, 2, kafkaReplay},
	{"kafka-transactions", "Kafka's transactions against plain produce", false, 4, kafkaTransactions},
	{"kafka-transaction-memory", "Memory with a transaction of 1 GB, and with 100,000 transactional ids", false, 4, kafkaTransactionMemory},
	{"kafka-idle", "1,000 idle consumers of Kafka's", false, 1, kafkaIdle},
	{"latency", "Produce to a waiting consumer, at 1,000 records/s", false, 1, latency},
	{"streams", "1,000 event streams on one topic, at 100 records/s", false, 1, streams},
	{"queue-batch", "16 workers on a queue, 100 records at a time", false, 2, queueBatch},
	{"queue-single", "64 workers on a queue, one record at a time", false, 1, queueSingle},
	{"queue-jobs", "400 jobs at 10 a second on one partition, with 20 workers; 5% take 20 s, and 1% always fail", false, 1, queueJobs},
	{"queue-held", "Jobs behind records that a queue holds back", false, 2, queueHeld},
	{"partitions", "1,000 partitions against 12", false, 3, partitions},
	{"failover", "Failover after the loss of a leader", false, 2, failover},
	{"idle", "Idle memory and CPU", false, 2, idle},
	{"start", "Start with 5 million records stored", false, 3, start},
	{"recovery", "Start after a crash with a full active segment", false, 1, recovery},
	{"telemetry", "The cost of telemetry", false, 3, telemetry},
	{"console", "The console's requests, with 1,000 topics and 100,000 records/s", false, 1, console},
	{"push", "A queue that pushes to a local endpoint", false, 1, push},
	{"sdk", "The Go producer", false, 3, sdk},
	{"csv", "Loading a 1 GB CSV file", false, 5, csv},
	{"postgres", "The PostgreSQL source", false, 3, postgres},
	{"postgres-large", "The PostgreSQL source, with one transaction of 5 million rows", false, 8, postgresLarge},
	{"amplification", "Write amplification", false, 2, amplification},
	{"reclaim", "Disk given back after 1 GB is deleted or expires", false, 4, reclaim},
	{"erase", "Deleted records leave the disk of a small store", false, 1, erase},
	{"expired", "Reading from the start after a million records expire", false, 2, expired},
	{"retention", "Steady writes under a 500 MB cap", false, 3, retention},
	{"scrub", "Steady writes beside the scrub", false, 3, scrub},
	{"scan", "Finding records without an index", false, 1, scan},
	{"schema", "Producing to a topic with a schema", false, 3, schema},
	{"keys", "A topic with index_keys", false, 4, keys},
	{"cold", "A cold read of one record", false, 1, cold},
	{"spread", "400 MB at ten times the segments or partitions", false, 2, spread},
	{"compaction", "Key compaction", false, 8, compaction},
	{"segments", "1,000 partitions on 4,000 small segments", false, 6, segments},
	{"scale", "10 GB stored against 1 GB", false, 20, scale},
}
