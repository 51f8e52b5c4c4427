package queues

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// A queue's log holds no record. But its runner keeps records that it has read ahead, and its dead letters are copies.

// burialCheckInterval is how often an erasure looks whether the letters that it waits for are written.
const burialCheckInterval = 10 * time.Millisecond

// keptRecords says which of a lane's kept records were read after its partition's newest erasure: those from an offset on.
type keptRecords struct {
	erasure uint64
	from    record.Offset
}

func (k *keptRecords) admit(c *chunk) {
	if c.erasure > k.erasure {
		k.erasure = c.erasure
		k.from = c.span.From
	}
}

// erasureOf returns an erasure that came before the record at that offset was read, or 0.
func (k *keptRecords) erasureOf(offset record.Offset) uint64 {
	if offset < k.from {
		return 0
	}
	return k.erasure
}

// dropOutdatedData has those records read again that may have been erased since the runner read them.
func dropOutdatedData(node *cluster.Node, leases []Lease) {
	for i := range leases {
		l := &leases[i]
		if p, err := partitionOf(node, l.Partition); err == nil && p.ErasureMark() > l.Erasure {
			l.Data = nil
		}
	}
}

var lettersRoute = route[meta.TopicID, []meta.TopicID]{id: 9, serve: (*leader).letterTopics}

// EraseLetters erases the dead letters that the topic's queues have made of a key's records, which must be erased already.
// A dead-letter topic may be shared, so it keeps the key's other records.
func (c Client) EraseLetters(ctx context.Context, t *meta.Topic, key []byte) error {
	if !c.node.Metadata().HasService(meta.Queues) {
		return nil
	}
	bySlot := make([]*[]meta.TopicID, meta.Queues.Logs)
	var asking errgroup.Group
	for slot := range bySlot {
		asking.Go(func() (err error) {
			bySlot[slot], err = lettersRoute.call(ctx, c.node, meta.Queues.Log(slot), &t.ID)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	m, err := c.node.CurrentMetadata(ctx)
	if err != nil {
		return err
	}
	for _, letters := range m.Topics() {
		if !slices.ContainsFunc(bySlot, func(ids *[]meta.TopicID) bool { return slices.Contains(*ids, letters.ID) }) {
			continue
		}
		err := c.node.Erase(ctx, letters, key, cluster.HeaderMatch{Name: sourceHeader, Prefix: t.Name + "/"})
		if err != nil && !problem.Is(err, problem.TopicNotFound) {
			return err
		}
	}
	return nil
}

// letterTopics returns the topics that hold letters of this log's queues on a topic. It
// first waits for the letters that are being written, which may have been read before an erasure.
func (l *leader) letterTopics(ctx context.Context, topic *meta.TopicID) (*[]meta.TopicID, error) {
	// With current metadata, any letter that is decided from now on is read after the erasure.
	if _, err := l.node.CurrentMetadata(ctx); err != nil {
		return nil, err
	}
	if err := l.log.Confirm(ctx); err != nil {
		return nil, err
	}
	awaited, holders := l.lettersOf(*topic)
	deadline := time.Now().Add(answerTimeout)
	for len(awaited) > 0 {
		if l.term.Err() != nil {
			return nil, cluster.ErrNotLeader
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, problem.New(problem.Unavailable, "a queue of the topic is still writing dead letters; see its last_error")
		}
		time.Sleep(burialCheckInterval)
		underWay, _ := l.lettersOf(*topic)
		maps.DeleteFunc(awaited, func(index uint64, _ bool) bool { return !underWay[index] })
	}
	return new(slices.Collect(maps.Keys(holders))), nil
}

// lettersOf returns the entries whose letters the topic's queues are writing, and the topics that have letters of theirs, or soon will.
func (l *leader) lettersOf(topic meta.TopicID) (underWay map[uint64]bool, holders map[meta.TopicID]bool) {
	underWay, holders = map[uint64]bool{}, map[meta.TopicID]bool{}
	m := l.node.Metadata()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range l.state.Queues {
		if q.Settings.TopicID != topic {
			continue
		}
		addLetterTopics(holders, q, m)
		for _, letter := range q.Dying {
			if letter.Index != 0 {
				underWay[letter.Index] = true
				holders[letter.To.Topic] = true
			}
		}
	}
	return underWay, holders
}

// addLetterTopics adds the queue's dead-letter topic, and any earlier one that it has written to.
func addLetterTopics(holders map[meta.TopicID]bool, q *rules.Queue, m *meta.Metadata) {
	if t, err := m.Topic(q.Settings.DeadLetterTopic); err == nil {
		holders[t.ID] = true
	}
	for _, lane := range q.Lanes {
		if lane.Letters {
			holders[lane.Partition.Topic] = true
		}
	}
}
