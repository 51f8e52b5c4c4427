package cluster

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// An erasure is an entry in each of the topic's partitions, and then a change of the topic's marks in the metadata.
// Every read demands the mark of the replica that serves it, so one that was away erases before it serves.

type (
	// KeyHash is all that an erasure keeps of a key.
	KeyHash = engine.Hash
	// HeaderMatch narrows an erasure to the key's records that have such a header.
	HeaderMatch = engine.HeaderMatch
)

// HashKey returns the hash by which an erasure knows a key.
func HashKey(key []byte) KeyHash { return engine.HashOf(key) }

// eraseOp is never repeated: a first try that was only slow could then come after the answer, and erase later records.
var eraseOp = &operation[partition.Erase, partition.Result]{
	kind: 6, serve: serveCommandsTogether[partition.Erase], codec: eraseForm, repeatable: never[partition.Erase],
}

// maxPendingErasures bounds what each of a topic's partitions keeps in memory, and so what they all do.
func maxPendingErasures(t *meta.Topic) int { return min(100_000, 1_000_000/t.Partitions) }

// Erase erases the key's records in every partition, or those of them that match. Unless it is narrowed so,
// it leaves a tombstone in a compacted topic. After an error some partitions may have erased theirs.
func (n *Node) Erase(ctx context.Context, t *meta.Topic, key []byte, only HeaderMatch) error {
	calls := eraseOp.callsTo(t.All(), partition.Erase{Key: HashKey(key), Only: only, MaxPending: maxPendingErasures(t)})
	for i, p := range t.All() {
		calls[i].request.Above = p.ErasureMark()
	}
	if t.Compact && only == (HeaderMatch{}) {
		home := t.Partitioner.Partition(key, t.Partitions)
		calls[home].request.Tombstone = tombstoneOf(key)
	}
	eraseOp.dispatch(ctx, n.router, calls...)
	if err := firstError(calls); err != nil {
		return err
	}

	marks := make([]uint64, len(calls))
	for i, c := range calls {
		marks[i] = uint64(c.answer.Offset)
	}
	return n.publishErasure(ctx, t.ID, marks)
}

// publishErasure returns once the metadata has those marks, or higher ones. Changes of the
// metadata go one at a time, so each takes along the marks of the erasures that wait behind it.
func (a *Admin) publishErasure(ctx context.Context, topic meta.TopicID, marks []uint64) error {
	waiting := &waitingMarks{topic, marks}
	a.erasures.Store(waiting, nil)
	defer a.erasures.Delete(waiting)
	_, err := a.update(ctx, func(m *meta.Metadata, _ bool) (*meta.Change, error) {
		current, exists := m.TopicByID(topic)
		if !exists {
			return nil, errTopicDeleted
		}
		if current.RaiseErasureMarks(marks) == nil {
			return nil, nil
		}
		var all [][]uint64
		for key := range a.erasures.Range {
			// Marks from after the topic grew must wait for metadata that has their partitions.
			if other := key.(*waitingMarks); other.topic == topic && len(other.marks) <= current.Partitions {
				all = append(all, other.marks)
			}
		}
		return current.RaiseErasureMarks(all...), nil
	})
	return err
}

// waitingMarks is the numbers of an erasure that every partition has applied.
type waitingMarks struct {
	topic meta.TopicID
	marks []uint64
}

func tombstoneOf(key []byte) Share {
	r := record.Record{Key: key, KeyBinary: !utf8.Valid(key), Kind: record.Tombstone, TimestampMs: time.Now().UnixMilli()}
	run := record.Run{Count: 1, Data: record.Append(nil, &r, 0)}
	return Share{Run: run, SizeBytes: int64(r.Size()), MaxTimestampMs: r.TimestampMs}
}

// erasureMark returns the newest mark that this node knows of the partition, since p may be from before a long wait.
func (l *local) erasureMark(p meta.Partition) uint64 {
	if current, exists := l.Metadata().PartitionOf(p.Log()); exists {
		return max(current.ErasureMark(), p.ErasureMark())
	}
	return p.ErasureMark()
}

// hasErased reports whether the replica may serve a read that demands that erasure.
func (s *responder) hasErased(ctx context.Context, r *replica.Replica, mark uint64) bool {
	if mark == 0 || r.Store.Erasures().Last >= mark {
		return true
	}
	// A leader has all that was acknowledged, unless a recovery has accepted its loss. Reads must go on even then.
	leaders := []*replica.Replica{r}
	s.prober.dropUnconfirmed(ctx, leaders)
	return leaders[0] != nil
}

func (s *Stats) addErasures(r *replica.Replica) {
	status := r.Store.Erasures()
	s.PendingErasures += status.Pending
	if status.OldestMs > 0 {
		s.OldestErasure = max(s.OldestErasure, time.Since(time.UnixMilli(status.OldestMs)))
	}
}

// eraseForm puts what no other operation has into the request's data.
var eraseForm = v1Form[partition.Erase, partition.Result]{func(d direction, e *partition.Erase, q *v1Request) {
	carry(d, &e.Tombstone, &q.share)
	carry(d, &e.MaxPending, &q.fence)
	carryNumber(d, &e.Above, &q.argument)
	if d == toWire {
		var w wire.Writer
		w.Raw(e.Key[:])
		w.String(e.Only.Name)
		w.String(e.Only.Prefix)
		q.data = w.B
		return
	}
	r := wire.Reader{B: q.data}
	copy(e.Key[:], r.Raw(len(e.Key)))
	e.Only.Name = r.Text()
	e.Only.Prefix = r.Text()
}, carryResult}
