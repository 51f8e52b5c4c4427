package brock

import "github.com/brocklog/brock/internal/record"

// PartitionOf returns the partition to which the server sends a record with this key, while the topic keeps its number of partitions.
func PartitionOf(topic *Topic, key []byte) int {
	return record.Partitioner(topic.Partitioner).Partition(key, topic.Partitions)
}
