package cluster

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Share is one request's records for one partition, in their stored encoding.
type Share struct {
	Partition      int
	Run            record.Run
	SizeBytes      int64
	MaxTimestampMs int64
}

// Placed says where a record went.
type Placed struct {
	Partition int
	Offset    record.Offset
}

// Check refuses a record that the topic cannot take. name says where it is in the request.
func (t *Topic) Check(in *record.Input, name func() string) error {
	switch size := in.Size(); {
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
	case t.Compact && in.Partition != record.AnyPartition:
		if home := t.Partitioner.Partition(in.Key, t.Partitions); home != in.Partition {
			return problem.Invalid("%s names partition %d, but its key belongs in partition %d of the compacted topic %s; leave the partition out",
				name(), in.Partition, home, t.Name)
		}
	}
	return nil
}

// CheckEncodedSize refuses a request whose records would not fit one entry of a log.
func CheckEncodedSize(bytes int64) error {
	if bytes <= record.MaxEncodedBytes {
		return nil
	}
	return problem.New(problem.TooLarge, "the records take %d bytes as they are stored, with a length before every key, value and header; "+
		"one request stores at most %d (48 MiB), so split it, or give the records fewer headers", bytes, record.MaxEncodedBytes)
}

// Split checks records and encodes them by partition. The offsets that it returns count from each share's start.
// field names the list in errors.
func (n *Node) Split(t *Topic, records []record.Input, field string) ([]Share, []Placed, error) {
	return split(t, records, field, nil)
}

// minKeylessRun is the fewest keyless records that are worth a share of their own.
const minKeylessRun = 32

// dealer spreads a request's keyless records over the partitions, in runs. Successive requests go on where the last one stopped.
type dealer struct{ records, runs, first, dealt int }

func newDealer(t *Topic, records []record.Input, id *Idempotency) (d dealer) {
	for i := range records {
		if records[i].Key == nil && records[i].Partition == record.AnyPartition {
			d.records++
		}
	}
	d.runs = min(max(d.records/minKeylessRun, 1), t.Partitions)
	if id != nil {
		d.first = int(binary.LittleEndian.Uint32(id.Key[:]) % uint32(t.Partitions)) // a repeat must go where the first try went
	} else {
		d.first = int((t.turn.Add(uint32(d.runs)) - uint32(d.runs)) % uint32(t.Partitions))
	}
	return d
}

func (d *dealer) next(partitions int) int {
	d.dealt++
	return (d.first + (d.dealt-1)*d.runs/d.records) % partitions
}

func split(t *Topic, records []record.Input, field string, id *Idempotency) ([]Share, []Placed, error) {
	if len(records) > record.MaxRequestRecords {
		return nil, nil, problem.New(problem.TooLarge, "one request stores at most %d records, not %d; split it", record.MaxRequestRecords, len(records))
	}
	placed := make([]Placed, len(records))
	var shares shareSet
	var total int64
	var keyless dealer
	var at int
	name := func() string { return fmt.Sprintf("%s[%d]", field, at) }
	for at = range records {
		in := &records[at]
		if err := t.Check(in, name); err != nil {
			return nil, nil, err
		}
		partition := in.Partition
		switch {
		case partition != record.AnyPartition:
		case t.Partitions == 1:
			partition = 0
		case in.Key != nil:
			partition = t.Partitioner.Partition(in.Key, t.Partitions)
		default:
			if keyless.records == 0 {
				keyless = newDealer(t, records, id)
			}
			partition = keyless.next(t.Partitions)
		}
		share, size := shares.of(partition, t.Partitions), int64(in.Size())
		placed[at] = Placed{partition, record.Offset(share.Run.Count)}
		share.Run.Count, share.SizeBytes, total = share.Run.Count+1, share.SizeBytes+size, total+size
	}
	if total > record.MaxRequestBytes {
		return nil, nil, problem.New(problem.TooLarge, "one request stores at most %d bytes (32 MiB), not %d; split it", record.MaxRequestBytes, total)
	}
	if err := CheckEncodedSize(record.EncodedSize(records)); err != nil {
		return nil, nil, err
	}
	nowMs := time.Now().UnixMilli()
	for i := range records {
		r, share := records[i].Record, shares.of(placed[i].Partition, t.Partitions)
		if r.TimestampMs == record.NoTimestamp {
			r.TimestampMs = nowMs
		}
		if share.Run.Data == nil {
			share.Run.Data = make([]byte, 0, int(share.SizeBytes)+share.Run.Count*record.MaxOverhead)
		}
		share.Run.Data, share.MaxTimestampMs = record.Append(share.Run.Data, &r, 0), max(share.MaxTimestampMs, r.TimestampMs)
	}
	return shares.list, placed, nil
}

// shareSet finds a partition's share. It makes its table only once there is a second share.
type shareSet struct {
	list []Share
	// places holds each partition's place in list, plus one.
	places []uint16
}

func (s *shareSet) of(partition, partitions int) *Share {
	if len(s.list) > 0 && s.list[0].Partition == partition {
		return &s.list[0]
	}
	if len(s.list) > 0 && s.places == nil {
		s.places = make([]uint16, partitions)
	}
	if s.places != nil && s.places[partition] != 0 {
		return &s.list[s.places[partition]-1]
	}
	if s.list = append(s.list, Share{Partition: partition, MaxTimestampMs: math.MinInt64}); s.places != nil {
		s.places[partition] = uint16(len(s.list))
	}
	return &s.list[len(s.list)-1]
}
