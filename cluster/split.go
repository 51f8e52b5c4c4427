package cluster

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Share is one request's records for one partition, in their stored encoding.
type Share = partition.Share

// Placed says where a record went.
type Placed struct {
	Partition int
	Offset    record.Offset
}

// CheckEncodedSize refuses a request whose records would not fit one entry of a log.
func CheckEncodedSize(bytes int64) error {
	if bytes <= record.MaxEncodedBytes {
		return nil
	}
	return problem.New(problem.TooLarge, "the records take %d bytes as they are stored, with a length before every key, value and header; "+
		"one request stores at most %d (48 MiB), so split it, or give the records fewer headers", bytes, record.MaxEncodedBytes)
}

// Split checks records, and encodes and compresses them by partition. The offsets that it returns count from each share's start.
// field names the list in errors.
func (w *Writer) Split(t *meta.Topic, records []record.Input, field string) ([]Share, []Placed, error) {
	return split(t, records, field, nil, w.compresses())
}

func split(t *meta.Topic, records []record.Input, field string, id *Idempotency, compress bool) ([]Share, []Placed, error) {
	if len(records) > record.MaxRequestRecords {
		return nil, nil, problem.New(problem.TooLarge, "one request stores at most %d records, not %d; split it", record.MaxRequestRecords, len(records))
	}
	placed := make([]Placed, len(records))
	shares := shareSet{partitions: t.Partitions}
	var keyless keylessSpread
	var totalBytes int64
	var at int
	name := func() string { return fmt.Sprintf("%s[%d]", field, at) }
	for at = range records {
		in := &records[at]
		if err := t.Check(in, name); err != nil {
			return nil, nil, err
		}
		target := in.Partition
		switch {
		case target != record.AnyPartition:
		case t.Partitions == 1:
			target = 0
		case in.Key != nil:
			target = t.Partitioner.Partition(in.Key, t.Partitions)
		default:
			if keyless.records == 0 {
				keyless = spreadKeyless(t, records, id)
			}
			target = keyless.next(t.Partitions)
		}
		share := shares.of(target)
		placed[at] = Placed{Partition: target, Offset: record.Offset(share.Run.Count)}
		size := int64(in.Size())
		share.Run.Count++
		share.SizeBytes += size
		totalBytes += size
	}
	if totalBytes > record.MaxRequestBytes {
		return nil, nil, problem.New(problem.TooLarge, "one request stores at most %d bytes (32 MiB), not %d; split it", record.MaxRequestBytes, totalBytes)
	}
	// The broker has made this check before it set memory aside. Here it keeps any caller from making an entry too large to store.
	encodedBytes := shares.encode(records, placed, time.Now().UnixMilli(), compress)
	if err := CheckEncodedSize(encodedBytes); err != nil {
		return nil, nil, err
	}
	return shares.list, placed, nil
}

// minKeylessRun is the fewest keyless records that are worth a share of their own.
const minKeylessRun = 32

// keylessSpread divides a request's keyless records into runs, which go to successive partitions from first.
type keylessSpread struct{ records, runs, first, placed int }

func spreadKeyless(t *meta.Topic, records []record.Input, id *Idempotency) (s keylessSpread) {
	for i := range records {
		if records[i].Key == nil && records[i].Partition == record.AnyPartition {
			s.records++
		}
	}
	s.runs = min(max(s.records/minKeylessRun, 1), t.Partitions)
	if id != nil {
		s.first = int(binary.LittleEndian.Uint32(id.Key[:]) % uint32(t.Partitions)) // a repeat must go where the first try went
	} else {
		s.first = t.TakeKeylessRuns(s.runs)
	}
	return s
}

func (s *keylessSpread) next(partitions int) int {
	run := s.placed * s.runs / s.records
	s.placed++
	return (s.first + run) % partitions
}

// shareSet finds a partition's share. It makes its table only once there is a second share.
type shareSet struct {
	partitions int
	list       []Share
	// places holds each partition's place in list, plus one. The first share is not in it.
	places []uint16
}

func (s *shareSet) of(partition int) *Share {
	if len(s.list) > 0 && s.list[0].Partition == partition {
		return &s.list[0]
	}
	if len(s.list) > 0 && s.places == nil {
		s.places = make([]uint16, s.partitions)
	}
	if s.places != nil && s.places[partition] != 0 {
		return &s.list[s.places[partition]-1]
	}
	s.list = append(s.list, Share{Partition: partition, MaxTimestampMs: math.MinInt64})
	if s.places != nil {
		s.places[partition] = uint16(len(s.list))
	}
	return &s.list[len(s.list)-1]
}
