package classic

import (
	"encoding/binary"
	"iter"
)

// ConsumerProtocolType is that of ordinary consumers. Their metadata and assignments have a known layout,
// which is read only to describe a group and to guard its commits. Reading stops at bytes that do not fit it.
const ConsumerProtocolType = "consumer"

// AssignedPartitions yields the topics and partitions in a consumer's assignment.
func AssignedPartitions(assignment []byte) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		r := consumerReader{rest: assignment}
		r.take(2) // The version. Later ones only add fields at the end.
		for topics := r.int32(); topics > 0 && !r.failed; topics-- {
			topic := r.text()
			for partitions := r.int32(); partitions > 0; partitions-- {
				partition := r.int32()
				if r.failed || !yield(topic, partition) {
					return
				}
			}
		}
	}
}

// SubscribedTopics yields the topics in a consumer's metadata.
func SubscribedTopics(metadata []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		r := consumerReader{rest: metadata}
		r.take(2)
		for topics := r.int32(); topics > 0; topics-- {
			topic := r.text()
			if r.failed || !yield(topic) {
				return
			}
		}
	}
}

// consumerReader allocates nothing for a count that it reads, whatever that claims.
type consumerReader struct {
	rest   []byte
	failed bool
}

// take returns nil if fewer than n bytes are left.
func (r *consumerReader) take(n int) []byte {
	if r.failed || n > len(r.rest) {
		r.failed = true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *consumerReader) int32() int {
	b := r.take(4)
	if b == nil {
		return 0
	}
	return int(int32(binary.BigEndian.Uint32(b)))
}

func (r *consumerReader) text() string {
	length := r.take(2)
	if length == nil {
		return ""
	}
	return string(r.take(int(binary.BigEndian.Uint16(length))))
}
