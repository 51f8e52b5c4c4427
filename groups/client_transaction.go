package groups

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Transaction is records and the commit of one poll, to be made all or not at all.
type Transaction struct {
	Produce []Output
	// Group and Cursor name the poll. Group is "" if there is no commit.
	Group, Cursor string
	Idempotency   *cluster.Idempotency
}

// Output is records for one topic. Transact may change the records, and does not retain them.
type Output struct {
	Topic   *meta.Topic
	Records []record.Input
}

// Transacted is a transaction's answer.
type Transacted struct {
	// Placed follows Produce. An offset is -1 if the topic was deleted while the transaction was being written.
	Placed [][]cluster.Placed
	// Offsets covers the partitions that the poll gave records of.
	Offsets   []Commit
	Duplicate bool
}

// Transact returns once every record is in its partition.
func (c Client) Transact(ctx context.Context, t Transaction) (*Transacted, error) {
	e, slot, err := c.startEntry(t)
	if err != nil {
		return nil, err
	}
	merged, err := mergeOutputs(t.Produce)
	if err != nil {
		return nil, err
	}
	placed, err := c.addOutputs(e, merged)
	if err != nil {
		return nil, err
	}
	answer, err := transactRoute.call(ctx, c.node, slot, e)
	if err != nil {
		return nil, err
	}
	if len(answer.Stored) != len(merged) {
		return nil, errOtherTransaction
	}
	done := &Transacted{
		Placed:    make([][]cluster.Placed, len(t.Produce)),
		Offsets:   c.offsetsOf(e.cursor),
		Duplicate: answer.Duplicate,
	}
	for i, m := range merged {
		out, st := e.outputs[i], answer.Stored[i]
		if st.Partitions != out.partitions {
			// The topic has grown since the first attempt.
			out, placed[i], err = c.split(m, st.Partitions, e.idempotency)
			if err != nil {
				return nil, err
			}
		}
		if err := addFirstOffsets(placed[i], out, st); err != nil {
			return nil, err
		}
		rest := placed[i]
		for _, item := range m.items {
			n := len(t.Produce[item].Records)
			done.Placed[item] = rest[:n]
			rest = rest[n:]
		}
	}
	return done, nil
}

// addOutputs encodes the records into e. It returns where each went, with offsets that count from its share's start.
func (c Client) addOutputs(e *transact, merged []mergedOutput) ([][]cluster.Placed, error) {
	placed := make([][]cluster.Placed, len(merged))
	var sizeBytes int64
	for i, m := range merged {
		out, places, err := c.split(m, m.Topic.Partitions, e.idempotency)
		if err != nil {
			return nil, err
		}
		for _, share := range out.shares {
			sizeBytes += share.SizeBytes
		}
		e.outputs = append(e.outputs, out)
		placed[i] = places
	}
	if sizeBytes > record.MaxRequestBytes || outputBytes(e.outputs) > maxEntryBytes {
		return nil, problem.New(problem.TooLarge, "one transaction stores at most %d MiB; split it", record.MaxRequestBytes>>20)
	}
	return placed, nil
}

// maxEntryBytes leaves room for the cursor within what a group log takes.
const maxEntryBytes = 44 << 20

var errOtherTransaction = problem.New(problem.IdempotencyConflict,
	"this idempotency key was used for a transaction to a topic that has since been deleted and created again; use a new key")

// startEntry starts the transaction's entry, and picks its log: the group's, or else the first topic's.
func (c Client) startEntry(t Transaction) (e *transact, slot int, err error) {
	e = new(transact)
	var scope string
	switch {
	case t.Group != "":
		// The name needs no check of its own: it must be that in the cursor.
		e.cursor, err = c.cursor(t.Cursor, t.Group, "")
		if err != nil {
			return nil, 0, err
		}
		scope = "group " + t.Group
		slot = slotOf(t.Group)
	case len(t.Produce) > 0:
		first := t.Produce[0].Topic
		scope = "topic " + string(first.ID)
		slot = slotOf(first.Name)
	default:
		return nil, 0, problem.Invalid("the transaction is empty; give produce, commit, or both")
	}
	if id := t.Idempotency; id != nil {
		// Groups and topics share a log, and must not share keys.
		key := sha256.Sum256(slices.Concat(id.Key[:], []byte(scope)))
		e.idempotency = &cluster.Idempotency{Key: [16]byte(key[:]), Request: id.Request}
	}
	return e, slot, nil
}

// mergedOutput is all of a transaction's records for one topic. items lists where in Produce they came from.
type mergedOutput struct {
	Output
	items []int
}

// mergeOutputs joins the outputs that name the same topic, since a partition takes one share of a transaction.
func mergeOutputs(outputs []Output) ([]mergedOutput, error) {
	var merged []mergedOutput
	records := 0
	for item, out := range outputs {
		records += len(out.Records)
		if records > record.MaxRequestRecords {
			return nil, problem.New(problem.TooLarge, "one transaction stores at most %d records; split it", record.MaxRequestRecords)
		}
		if len(out.Records) == 0 {
			continue
		}
		for i := range out.Records {
			name := func() string { return fmt.Sprintf("produce[%d].records[%d]", item, i) }
			if err := out.Topic.Check(&out.Records[i], name); err != nil {
				return nil, err
			}
		}
		at := slices.IndexFunc(merged, func(m mergedOutput) bool { return m.Topic.ID == out.Topic.ID })
		if at >= 0 {
			merged[at].Records = append(merged[at].Records, out.Records...)
			merged[at].items = append(merged[at].items, item)
			continue
		}
		if len(merged) == MaxTopics {
			return nil, problem.Invalid("produce names more than %d topics; split the transaction", MaxTopics)
		}
		merged = append(merged, mergedOutput{Output{out.Topic, slices.Clip(out.Records)}, []int{item}})
	}
	return merged, nil
}

// split encodes m as if its topic had that many partitions. Under an idempotency key the result
// depends on nothing else, so a repeat finds out where the first attempt's records went.
func (c Client) split(m mergedOutput, partitions int, id *cluster.Idempotency) (output, []cluster.Placed, error) {
	if partitions < 1 || partitions > m.Topic.Partitions {
		return output{}, nil, errOtherTransaction
	}
	t := *m.Topic
	t.Partitions = partitions
	records := m.Records
	if id != nil {
		records = slices.Clone(records)
		keyless := int(binary.LittleEndian.Uint32(id.Key[:]) % uint32(partitions))
		for i := range records {
			if r := &records[i]; r.Key == nil && r.Partition == record.AnyPartition {
				r.Partition = keyless
			}
		}
	}
	shares, placed, err := c.node.Split(&t, records, fmt.Sprintf("produce[%d].records", m.items[0]))
	slices.SortFunc(shares, func(a, b cluster.Share) int { return a.Partition - b.Partition })
	return output{t.ID, partitions, shares}, placed, err
}

// addFirstOffsets turns offsets within shares into offsets within partitions.
func addFirstOffsets(placed []cluster.Placed, out output, st stored) error {
	if len(st.Firsts) != len(out.shares) {
		return errOtherTransaction
	}
	firsts := make([]record.Offset, out.partitions)
	for i, share := range out.shares {
		firsts[share.Partition] = record.Offset(st.Firsts[i])
	}
	for i, p := range placed {
		if first := firsts[p.Partition]; first == noOffset {
			placed[i].Offset = noOffset
		} else {
			placed[i].Offset += first
		}
	}
	return nil
}

// offsetsOf is what committing the cursor's own poll sets. cur may be nil.
func (c Client) offsetsOf(cur *cursor) (offsets []Commit) {
	if cur == nil {
		return nil
	}
	metadata := c.node.Metadata()
	for _, at := range cur.parts {
		if t, ok := metadata.TopicByID(at.topic); ok && at.hasRecords {
			offsets = append(offsets, Commit{TopicPartition: TopicPartition{t.Name, at.index}, Offset: at.next})
		}
	}
	return offsets
}
