package scenario

import "github.com/brocklog/brock/loadtest/internal/report"

// Table lists the rows of the performance page. It sets Brock only against peers that also sync before they answer.
var Table = []report.Row{
	{
		Title: "16 producers of 100 records", Scenario: "batch", Headline: true,
		Brock: "Brock", Redis: []string{redisSynced}, NATS: []string{natsSynced, natsAtomic},
	},
	{
		Title: "The same, with incompressible values", Scenario: "batch-kinds",
		Brock: "Brock, incompressible values", Redis: []string{redisSynced + ", incompressible values"},
	},
	{Title: "The same, with TLS and a token", Scenario: "batch-kinds", Brock: "Brock, TLS and a token"},
	{
		Title: "The same, through Kafka's protocol", Scenario: "kafka-produce",
		Brock: "Brock, 16 producers of 100 records", Redis: []string{redisSynced},
	},
	{
		Title: "The same, on three nodes with three copies", Scenario: "cluster", Headline: true,
		Brock: "Brock, three copies, sent to the leader", NATS: []string{natsSynced, natsAtomic},
	},
	{
		Title: "64 producers of one record", Scenario: "single", Headline: true,
		Brock: "Brock", Redis: []string{redisSynced}, NATS: []string{natsSynced},
	},
	{
		Title: "4 readers replay", Scenario: "replay", Headline: true,
		Brock: "Brock, fetch", Redis: []string{"Redis, `XRANGE`"}, NATS: []string{"NATS, pull consumer with no acks"},
	},
	{
		Title: "The same, committing every poll", Scenario: "replay",
		Brock: "Brock, group that commits every poll", Redis: []string{"Redis, `XREADGROUP` and `XACK` with syncs"},
	},
	{
		Title: "16 queue workers, 100 jobs at a time", Scenario: "queue-batch",
		Brock: brockQueue, Redis: []string{redisQueue},
	},
	{
		Title: "Produce to a waiting consumer, median", Scenario: "latency", Brock: "Brock, long poll, p50",
		Redis: []string{"Redis with syncs, `XREAD BLOCK`, p50"}, NATS: []string{"NATS with syncs, push consumer, p50"},
	},
	{
		Title: "The same, 99th percentile", Scenario: "latency", Brock: "Brock, long poll, p99",
		Redis: []string{"Redis with syncs, `XREAD BLOCK`, p99"}, NATS: []string{"NATS with syncs, push consumer, p99"},
	},
	{Title: "Search by text, with no index", Scenario: "scan", Brock: "Brock, `contains`"},
	{Title: "One key's history among 10 million records, indexed", Scenario: "keys", Brock: "One key's 10 records, among 10 million, median"},
	{Title: "Writes resume after a leader is killed", Scenario: "failover", Brock: "Writes resume after kill -9, 12 partitions"},
	{Title: "Writes resume after a leader freezes", Scenario: "failover", Brock: "Writes resume after a freeze, 12 partitions"},
	{Title: "Start after a crash, with 5 million records", Scenario: "start", Brock: "Ready after kill -9"},
	{Title: "Idle memory, with 1,000 partitions", Scenario: "idle", Brock: "Resident memory with 1,000 partitions"},
	{Title: "Disk for each byte of values", Scenario: "amplification", Brock: "Disk held once sealed, for each byte of values"},
}
