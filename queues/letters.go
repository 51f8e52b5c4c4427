package queues

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/schema"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// A burial holds up to this many letters, and takes no more once it has this many bytes.
	burialLetters = 1000
	burialBytes   = 256 << 10
	maxBurials    = 32
	// letterRetry is how long a letter that could not be placed waits for another look.
	letterRetry = time.Second
)

// sorter decides which partition each dying record's letter goes to, and starts the burials. One goroutine uses it.
// Each partition has at most one burial under way, on a goroutine of its own.
type sorter struct {
	*runner
	// topic is the version of the dead-letter topic by which addresses were worked out.
	topic     *meta.Topic
	addresses map[rules.Ref]address
	burying   map[rules.PartitionID]*burial
	ended     chan rules.PartitionID
}

// address is where a letter goes, or why it cannot.
type address struct {
	partition, bytes int
	refusal          error
}

func (r *runner) writeLetters() {
	s := &sorter{runner: r, burying: map[rules.PartitionID]*burial{}, ended: make(chan rules.PartitionID, maxBurials)}
	for r.ctx.Err() == nil {
		var again <-chan time.Time
		trouble := ""
		if err := s.sort(); err != nil {
			trouble = err.Error()
			again = time.After(letterRetry)
		}
		r.troubles.set("a letter", trouble)
		select {
		case p := <-s.ended:
			delete(s.burying, p)
		case <-r.died:
		case <-again:
		case <-r.ctx.Done():
		}
	}
}

// sort starts every burial that can start, and returns why some letter cannot be written.
func (s *sorter) sort() error {
	s.mu.Lock()
	dying := maps.Clone(s.queue.Dying)
	lanes := s.queue.Lanes
	topicName := s.queue.Settings.DeadLetterTopic
	s.mu.Unlock()

	maps.DeleteFunc(s.addresses, func(ref rules.Ref, _ address) bool {
		_, still := dying[ref]
		return !still
	})
	for _, b := range s.burying {
		for _, ref := range b.refs {
			delete(dying, ref)
		}
	}
	var undecided []dyingRecord
	decided := map[rules.PartitionID][]dyingRecord{}
	for _, ref := range slices.Sorted(maps.Keys(dying)) {
		c := dyingRecord{ref: ref, source: lanes[ref.Lane()].Partition, redriven: lanes[ref.Lane()].Letters, Letter: dying[ref]}
		if c.Index == 0 {
			undecided = append(undecided, c)
		} else {
			decided[c.To] = append(decided[c.To], c)
		}
	}
	for to, letters := range decided {
		s.start(to, letters)
	}
	if len(undecided) == 0 {
		return nil
	}
	return s.place(undecided, topicName)
}

func (s *sorter) place(letters []dyingRecord, topicName string) (trouble error) {
	t, err := s.node.Metadata().Topic(topicName)
	if err != nil {
		return fmt.Errorf("dead letters wait in the queue, since there is no topic %s; create it, or change dead_letter_topic", topicName)
	}
	if t != s.topic {
		s.topic = t
		s.addresses = map[rules.Ref]address{}
	}
	byPartition := map[int][]dyingRecord{}
	bytes := map[int]int{}
	unreadable := map[rules.PartitionID]bool{}
	var missing []rules.Op
	for _, c := range letters {
		if unreadable[c.source] {
			continue
		}
		a, found, err := s.addressOf(c)
		switch {
		case err != nil:
			unreadable[c.source] = true
			trouble = fmt.Errorf("a dead letter waits in the queue, since its record cannot be read: %w", err)
		case !found:
			missing = append(missing, c.op(rules.Missing, 0))
		case a.refusal != nil:
			trouble = fmt.Errorf("a dead letter waits in the queue, since topic %s refuses it: %w", t.Name, a.refusal)
		case len(byPartition[a.partition]) < burialLetters && bytes[a.partition] < burialBytes:
			byPartition[a.partition] = append(byPartition[a.partition], c)
			bytes[a.partition] += a.bytes
		}
	}
	for index, some := range byPartition {
		s.start(rules.PartitionID{Topic: t.ID, Index: index}, some)
	}
	if len(missing) > 0 {
		_, _ = s.apply(missing) // It fails only once the runner has stopped.
	}
	return trouble
}

// addressOf reads the record, unless it has done so for this version of the topic.
func (s *sorter) addressOf(c dyingRecord) (a address, found bool, err error) {
	if a, known := s.addresses[c.ref]; known {
		return a, true, nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, letterRetry)
	defer cancel()
	r, source, err := c.read(ctx, s.node)
	if r == nil {
		return address{}, false, err
	}
	// The queue's own headers do not count against the topic's limit, so a topic that takes the record takes its letter.
	r.Headers = ownHeaders(r.Headers)
	a = address{partition: c.source.Index % s.topic.Partitions, bytes: r.Size() + len(c.Reason)}
	a.refusal = s.topic.Check(&record.Input{Record: *r, Partition: record.AnyPartition}, func() string { return source })
	if a.refusal == nil {
		a.refusal = new(schema.Checker).Check(s.topic.Name, s.topic.Schema, r, func() string { return source })
	}
	if problem.Is(a.refusal, problem.Overloaded) {
		return a, true, nil // It is not remembered, since the next try may succeed.
	}
	if r.Key != nil {
		a.partition = s.topic.Partitioner.Partition(r.Key, s.topic.Partitions)
	}
	s.addresses[c.ref] = a
	return a, true, nil
}

func (s *sorter) start(to rules.PartitionID, letters []dyingRecord) {
	if s.burying[to] != nil || len(s.burying) == maxBurials {
		return
	}
	b := &burial{runner: s.runner, to: to, letters: letters}
	for _, c := range letters {
		b.refs = append(b.refs, c.ref)
	}
	s.burying[to] = b
	s.background.Go(func() {
		b.run()
		s.ended <- to
	})
}
