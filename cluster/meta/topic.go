package meta

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// TopicID tells a topic from an earlier or later one of the same name. It is a ULID.
type TopicID string

// Topic is one version of a topic's metadata. It is shared and never changed.
type Topic struct {
	Name string  `json:"name"`
	ID   TopicID `json:"id"`
	Settings
	// Growths lists each time that partitions were added, oldest first.
	Growths []Growth `json:"growths,omitempty"`
	// StrayKeys says that the topic is compacted, and may have a key outside the partition that Partitioner gives it. It needs VersionStrict.
	StrayKeys bool `json:"stray_keys,omitempty"`
	// ErasureMarks holds the number of each partition's last acknowledged erasure. It needs VersionStrict.
	ErasureMarks []uint64 `json:"erasure_marks,omitempty"`
	// Placements has one entry for each partition.
	Placements []Placement `json:"placements"`
	// Changed is the version of the metadata that last changed the topic.
	Changed uint64 `json:"changed"`

	// keylessRuns counts this node's runs of keyless records. It is not stored, and the topic's versions share it.
	keylessRuns *atomic.Uint32
}

func (t *Topic) clone() *Topic {
	c := *t
	c.Growths = slices.Clone(t.Growths)
	c.Placements = slices.Clone(t.Placements)
	return &c
}

func (t *Topic) complete() bool { return t.Partitions == len(t.Placements) }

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

// Placement returns where the partition's replicas belong.
func (p Partition) Placement() Placement { return p.Topic.Placements[p.Index] }

// Log returns the name of the partition's log.
func (p Partition) Log() LogName { return p.Topic.Placements[p.Index].Log }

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

// TakeKeylessRuns returns the partition for the first of a request's runs of keyless records.
// Successive requests to a node go on where the last one stopped.
func (t *Topic) TakeKeylessRuns(runs int) int {
	before := t.keylessRuns.Add(uint32(runs)) - uint32(runs)
	return int(before % uint32(t.Partitions))
}

// Check refuses a record that the topic cannot take. name says where it is in the request.
func (t *Topic) Check(in *record.Input, name func() string) error {
	size := in.Size()
	switch {
	case len(in.Key) > record.MaxKeyBytes:
		return problem.New(problem.TooLarge, "%s has a key of %d bytes; the limit is %d (32 KiB)", name(), len(in.Key), record.MaxKeyBytes)
	case len(in.Headers) > record.MaxHeaders:
		return problem.New(problem.TooLarge, "%s has %d headers; the limit is %d", name(), len(in.Headers), record.MaxHeaders)
	case size > t.MaxRecordBytes:
		return problem.New(problem.TooLarge, "%s is %d bytes, over the max_record_bytes of topic %s, %d; make it smaller, or raise that setting",
			name(), size, t.Name, t.MaxRecordBytes)
	case in.Partition != record.AnyPartition && (in.Partition < 0 || in.Partition >= t.Partitions):
		return problem.New(problem.PartitionNotFound, "%s names partition %d, but the partitions of topic %s are 0 to %d",
			name(), in.Partition, t.Name, t.Partitions-1)
	case t.Compact && in.Key == nil:
		return problem.Invalid("%s has no key; topic %s is compacted, so every record needs one", name(), t.Name)
	case t.IndexKeys && in.Key == nil:
		return problem.Invalid("%s has no key; topic %s has index_keys, so every record needs one", name(), t.Name)
	case t.Keyed() && in.Partition != record.AnyPartition:
		if home := t.Partitioner.Partition(in.Key, t.Partitions); home != in.Partition {
			return problem.Invalid("%s names partition %d, but its key belongs in partition %d of topic %s, which keeps each key in one; leave the partition out",
				name(), in.Partition, home, t.Name)
		}
	}
	return nil
}

// CheckName refuses what cannot name a topic, group, member or token. kind is one of those words.
func CheckName(kind, name string) error {
	if !validName(name) {
		return problem.Invalid("%.300q is not a valid %s name; use 1 to %d of a-z A-Z 0-9 . _ - (but not . or ..)",
			name, kind, maxNameLength)
	}
	return nil
}

func validName(name string) bool {
	if name == "" || len(name) > maxNameLength || name == "." || name == ".." {
		return false
	}
	for _, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == '.', c == '_', c == '-':
		default:
			return false
		}
	}
	return true
}
