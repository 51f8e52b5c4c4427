package meta

import (
	"maps"
	"strings"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/schema"
)

const day = 24 * time.Hour

// Limits on a topic's settings.
const (
	MaxPartitions     = 1024
	MaxRecordBytes    = 8 << 20
	MaxDedupeWindow   = 30 * 24 * time.Hour
	maxNameLength     = 249
	defaultReplicas   = 3
	defaultRecordSize = 1 << 20
)

// Forever is a RetentionTime with no limit, and Unlimited a RetentionBytes with none.
const (
	Forever   time.Duration = -1
	Unlimited int64         = -1
)

// Settings are what a user chooses about a topic.
type Settings struct {
	Partitions         int                `json:"partitions"`
	ReplicationFactor  int                `json:"replication_factor"`
	Partitioner        record.Partitioner `json:"partitioner"`
	RetentionTime      time.Duration      `json:"retention_time_ns"`
	RetentionBytes     int64              `json:"retention_bytes"`
	Compact            bool               `json:"compact"`
	TombstoneRetention time.Duration      `json:"tombstone_retention_ns"`
	DedupeWindow       time.Duration      `json:"dedupe_window_ns"`
	MaxRecordBytes     int                `json:"max_record_bytes"`
	// IndexKeys says that each partition knows where all of a key's records are. It needs VersionStrict.
	IndexKeys bool `json:"index_keys,omitempty"`
	// Schema is the text of a JSON Schema that new values must meet, or empty. It needs VersionStrict.
	Schema string `json:"schema,omitempty"`
	// CompactionLag is how long a record is safe from compaction. It needs VersionStrict.
	CompactionLag time.Duration `json:"compaction_lag_ns,omitempty"`
	// KafkaConfigs has the configs that were given by Kafka's names, as they were given. It is replaced, never changed, and needs VersionStrict.
	KafkaConfigs map[string]string `json:"kafka_configs,omitempty"`
}

// Keyed reports whether every record needs a key, and each key belongs in one partition for good.
func (s Settings) Keyed() bool { return s.Compact || s.IndexKeys }

// SettingsPatch holds the settings that a request gave. The rest are nil.
type SettingsPatch struct {
	Partitions         *int
	ReplicationFactor  *int
	Partitioner        *record.Partitioner
	RetentionTime      *time.Duration
	RetentionBytes     *int64
	Compact            *bool
	IndexKeys          *bool
	TombstoneRetention *time.Duration
	DedupeWindow       *time.Duration
	MaxRecordBytes     *int
	Schema             *string
	CompactionLag      *time.Duration
	KafkaConfigs       map[string]string
}

// DefaultReplicationFactor is that of a topic in a cluster of that many nodes, unless it is given another.
func DefaultReplicationFactor(nodes int) int { return min(defaultReplicas, nodes) }

// withDefaults fills in the defaults for a cluster of that many nodes.
func (p SettingsPatch) withDefaults(nodes int) Settings {
	s := Settings{
		Partitions:         1,
		ReplicationFactor:  DefaultReplicationFactor(nodes),
		Partitioner:        record.Murmur2,
		RetentionTime:      7 * day,
		RetentionBytes:     Unlimited,
		TombstoneRetention: day,
		DedupeWindow:       10 * time.Minute,
		MaxRecordBytes:     defaultRecordSize,
	}
	given, _ := p.over(s)
	if given.Keyed() {
		s.RetentionTime = Forever
	}
	s, _ = p.over(s)
	return s
}

// over returns s with the patch's settings, and the names of those that differ.
func (p SettingsPatch) over(s Settings) (_ Settings, changed []string) {
	patch(&changed, "partitions", &s.Partitions, p.Partitions)
	patch(&changed, "replication_factor", &s.ReplicationFactor, p.ReplicationFactor)
	patch(&changed, "partitioner", &s.Partitioner, p.Partitioner)
	patch(&changed, "retention_time", &s.RetentionTime, p.RetentionTime)
	patch(&changed, "retention_bytes", &s.RetentionBytes, p.RetentionBytes)
	patch(&changed, "compact", &s.Compact, p.Compact)
	patch(&changed, "index_keys", &s.IndexKeys, p.IndexKeys)
	patch(&changed, "tombstone_retention", &s.TombstoneRetention, p.TombstoneRetention)
	patch(&changed, "dedupe_window", &s.DedupeWindow, p.DedupeWindow)
	patch(&changed, "max_record_bytes", &s.MaxRecordBytes, p.MaxRecordBytes)
	if p.Schema != nil && !schema.Same(*p.Schema, s.Schema) {
		patch(&changed, "schema", &s.Schema, p.Schema)
	}
	patch(&changed, "min.compaction.lag.ms", &s.CompactionLag, p.CompactionLag)
	if p.KafkaConfigs != nil && !maps.Equal(p.KafkaConfigs, s.KafkaConfigs) {
		s.KafkaConfigs = p.KafkaConfigs
		changed = append(changed, "set of Kafka configs")
	}
	return s, changed
}

func patch[T comparable](changed *[]string, name string, setting, given *T) {
	if given != nil && *given != *setting {
		*setting = *given
		*changed = append(*changed, name)
	}
}

func (s Settings) check(nodes int) error {
	switch {
	case s.Partitions < 1 || s.Partitions > MaxPartitions:
		return problem.Invalid("partitions must be 1 to %d, not %d", MaxPartitions, s.Partitions)
	case s.ReplicationFactor < 1 || s.ReplicationFactor > nodes:
		return problem.Invalid("replication_factor must be 1 to %d, the number of nodes, not %d", nodes, s.ReplicationFactor)
	case s.Partitioner != record.Murmur2 && s.Partitioner != record.CRC32:
		return problem.Invalid("partitioner must be murmur2 or crc32, not %.100q", s.Partitioner)
	case s.RetentionTime <= 0 && s.RetentionTime != Forever:
		return problem.Invalid("retention_time must be longer than 0; use \"forever\" to keep everything")
	case s.RetentionBytes <= 0 && s.RetentionBytes != Unlimited:
		return problem.Invalid("retention_bytes must be 1 or more, or -1 for no limit, not %d", s.RetentionBytes)
	case s.TombstoneRetention < 0:
		return problem.Invalid("tombstone_retention must not be negative")
	case s.DedupeWindow <= 0 || s.DedupeWindow > MaxDedupeWindow:
		return problem.Invalid("dedupe_window must be longer than 0, and at most 30d")
	case s.MaxRecordBytes < 1 || s.MaxRecordBytes > MaxRecordBytes:
		return problem.Invalid("max_record_bytes must be 1 to %d (8 MiB), not %d", MaxRecordBytes, s.MaxRecordBytes)
	}
	return nil
}

// checkChange refuses what would send a key to another partition than its earlier records expect.
func (s Settings) checkChange(old Settings) error {
	switch {
	case s.Partitioner != old.Partitioner:
		return problem.Invalid("partitioner is fixed at creation; create a new topic and copy the records")
	case s.Compact != old.Compact:
		return problem.Invalid("compact is fixed at creation; create a new topic and copy the records")
	case s.IndexKeys != old.IndexKeys:
		return problem.Invalid("index_keys is fixed at creation; create a new topic and copy the records")
	case s.Partitions < old.Partitions:
		return problem.Invalid("partitions can only grow, and the topic has %d; create a new topic and copy the records", old.Partitions)
	case s.Partitions > old.Partitions && s.Compact:
		return problem.Invalid("a compacted topic cannot get more partitions, since deleted keys would come back; create a new topic and copy the records")
	case s.Partitions > old.Partitions && s.IndexKeys:
		return problem.Invalid("a topic with index_keys cannot get more partitions, since each key stays in one; create a new topic and copy the records")
	}
	return nil
}

// Warnings returns what a user should know about settings that are allowed.
func (s Settings) Warnings() []string {
	if s.ReplicationFactor == 2 {
		return []string{"replication_factor 2 tolerates no failure: a write needs both copies; use 3 to stay available through one"}
	}
	return nil
}

func errTopicExists(name string, differing []string) error {
	return problem.New(problem.TopicExists, "topic %s exists with another %s",
		name, strings.Join(differing, ", ")).WithHint(problem.HintAlterTopic, name)
}
