package queues

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// unreadableDelay is how long a record that could not be read waits before it is offered again.
const unreadableDelay = 5 * time.Second

func (l *Lease) run() record.Run { return record.Run{Base: l.Offset, Count: 1, Data: l.Data} }

// Record decodes a lease that has its Data.
func (l *Lease) Record() record.Record {
	scan := l.run().Scanner()
	scan.Scan()
	return scan.Record
}

// loaded is leases sorted by what became of reading their records.
type loaded struct {
	Received
	// missing and unreadable are receipts, and failure is why some record was unreadable.
	missing, unreadable []string
	failure             error
}

// load reads the records that came without their Data, those that lie in a row at one go.
func load(ctx context.Context, node *cluster.Node, leases []Lease) *loaded {
	dropOutdatedData(node, leases)
	l := new(loaded)
	l.Leases = leases[:0]
	failures := map[rules.PartitionID]error{}
	for len(leases) > 0 {
		row := leases[:rowLength(leases)]
		leases = leases[len(row):]
		id := row[0].Partition
		p, err := partitionOf(node, id)
		if errors.Is(err, errTopicDeleted) && isDeleted(ctx, node, id.Topic) {
			for _, lease := range row {
				l.missing = append(l.missing, lease.Receipt)
			}
			continue
		}
		if err == nil && row[0].Data == nil {
			err = failures[id]
			if err == nil {
				err = readRow(ctx, node, p, row)
			}
		}
		if problem.Is(err, problem.Unavailable) {
			failures[id] = err // Each further try would take as long.
		}
		l.add(p, row, err)
	}
	return l
}

// isDeleted tells a deleted topic from one that this node has yet to hear of.
func isDeleted(ctx context.Context, node *cluster.Node, topic meta.TopicID) bool {
	m, err := node.CurrentMetadata(ctx)
	if err != nil {
		return false
	}
	_, exists := m.TopicByID(topic)
	return !exists
}

// rowLength counts the first leases that follow each other in one partition, and all have their Data or all lack it.
func rowLength(leases []Lease) int {
	first := &leases[0]
	for i := range leases {
		l := &leases[i]
		if l.Partition != first.Partition || l.Offset != first.Offset+record.Offset(i) || (l.Data == nil) != (first.Data == nil) {
			return i
		}
	}
	return len(leases)
}

func (l *loaded) add(p meta.Partition, row []Lease, err error) {
	slice := cluster.Slice{Partition: p, Runs: make([]record.Run, 0, len(row))}
	for _, lease := range row {
		switch {
		case err != nil:
			l.unreadable = append(l.unreadable, lease.Receipt)
			l.failure = err
		case lease.Data == nil:
			l.missing = append(l.missing, lease.Receipt)
		default:
			l.Leases = append(l.Leases, lease)
			slice.Runs = append(slice.Runs, lease.run())
			slice.Count++
			slice.SizeBytes += int64(len(lease.Data))
		}
	}
	if slice.Count > 0 {
		l.Slices = append(l.Slices, slice)
	}
}

// readRow sets the Data of leases whose offsets follow each other. It leaves out those that retention, compaction or erasure has removed.
func readRow(ctx context.Context, node *cluster.Node, p meta.Partition, row []Lease) error {
	first := row[0].Offset
	end := first + record.Offset(len(row))
	for from := first; from < end; {
		slice, err := node.Read(ctx, p, from, end, cluster.Budget{Records: len(row), Bytes: record.MaxRequestBytes})
		if start, expired := startAfter(err); expired {
			slice.Next = start
		} else if err != nil {
			return err
		}
		if slice.Next <= from {
			return problem.New(problem.Unavailable, "%s gave no record from offset %d; try again", p, from)
		}
		for _, run := range slice.Runs {
			scan := run.Scanner()
			for scan.Scan() {
				row[scan.Record.Offset-first].Data = record.Append(make([]byte, 0, scan.Record.EncodedSize()), &scan.Record, 0)
			}
			if err := scan.Err(); err != nil {
				return problem.New(problem.DataCorrupt, "the records of %s from offset %d cannot be decoded: %v", p, run.Base, err)
			}
		}
		from = slice.Next
	}
	return nil
}
