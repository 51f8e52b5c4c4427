package cluster

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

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

// TopicID tells a topic from an earlier or later one of the same name. It is a ULID.
type TopicID string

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
}

// SettingsPatch holds the settings that a request gave. The rest are nil.
type SettingsPatch struct {
	Partitions         *int
	ReplicationFactor  *int
	Partitioner        *record.Partitioner
	RetentionTime      *time.Duration
	RetentionBytes     *int64
	Compact            *bool
	TombstoneRetention *time.Duration
	DedupeWindow       *time.Duration
	MaxRecordBytes     *int
}

// Topic is one version of a topic's metadata. It is shared and never changed.
type Topic struct {
	Name string  `json:"name"`
	ID   TopicID `json:"id"`
	Settings
	// Growths lists each time that partitions were added, oldest first.
	Growths []Growth `json:"growths,omitempty"`
	// Placements has one entry for each partition.
	Placements []Placement `json:"placements"`
	// Changed is the version of the metadata that last changed the topic.
	Changed uint64 `json:"changed"`

	// turn counts this node's runs of keyless records, which take the partitions in turn.
	turn *atomic.Uint32
}

func (t *Topic) clone() *Topic {
	c := *t
	c.Growths, c.Placements = slices.Clone(t.Growths), slices.Clone(t.Placements)
	return &c
}

// Growth records that a topic had From partitions until AtMs.
type Growth struct {
	From int   `json:"from"`
	AtMs int64 `json:"at_ms"`
}

// Partition names one partition of a topic.
type Partition struct {
	Topic *Topic
	Index int
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic.Name, p.Index) }

func (p Partition) placement() Placement { return p.Topic.Placements[p.Index] }

func (p Partition) log() LogName { return p.Topic.Placements[p.Index].Log }

// Partition returns the topic's partition of that number, or partition_not_found.
func (t *Topic) Partition(index int) (Partition, error) {
	if index < 0 || index >= t.Partitions {
		return Partition{}, problem.New(problem.PartitionNotFound,
			"topic %s has no partition %d; its partitions are 0 to %d", t.Name, index, t.Partitions-1)
	}
	return Partition{t, index}, nil
}

// All returns every partition of the topic, in order.
func (t *Topic) All() []Partition {
	all := make([]Partition, t.Partitions)
	for i := range all {
		all[i] = Partition{t, i}
	}
	return all
}

// CheckName refuses what cannot name a topic, group, member or token. kind is one of those words.
func CheckName(kind, name string) error {
	ok := name != "" && len(name) <= maxNameLength && name != "." && name != ".."
	for i := 0; ok && i < len(name); i++ {
		c := name[i]
		ok = c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '.' || c == '_' || c == '-'
	}
	if !ok {
		return problem.Invalid("%.300q is not a valid %s name; use 1 to %d of a-z A-Z 0-9 . _ - (but not . or ..)",
			name, kind, maxNameLength)
	}
	return nil
}
