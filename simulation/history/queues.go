package history

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Queue is a queue of a run, which starts at its topic's beginning.
type Queue struct {
	Name, Topic string
	Ordered     bool
}

// Lease is one record that a worker received, and what the worker then did with it.
type Lease struct {
	// Span is the receive's.
	Span
	Queue   string
	Record  Record
	Attempt int
	// SafeUntil is a time before which the lease cannot have ended, nor been given up.
	SafeUntil time.Duration
	// Ack is Done if the queue took an acknowledgement, and Unknown if it may have. AckedAt is when the first was sent.
	Ack     Outcome       `json:",omitempty"`
	AckedAt time.Duration `json:",omitempty"`
}

// Letter is a record in a dead-letter topic.
type Letter struct {
	Queue string
	Content
}

// fate is all that became of one record in one queue.
type fate struct {
	// leases is sorted by attempt.
	leases  []Lease
	letters []Letter
}

func (c *checker) checkQueues() {
	for _, q := range c.Queues {
		fates := c.fatesIn(q)
		for _, id := range slices.Sorted(maps.Keys(fates)) {
			c.checkLeases(q, id, fates[id])
		}
		for _, log := range c.Final {
			if log.Partition.Topic != q.Topic {
				continue
			}
			if c.CaughtUp {
				c.checkEndings(q, log, fates)
			}
			if c.CaughtUp && q.Ordered {
				c.checkKeyOrder(q, log, fates)
			}
		}
	}
}

// fatesIn returns the fates by the records' IDs.
func (c *checker) fatesIn(q Queue) map[string]fate {
	fates := map[string]fate{}
	byAttempt := func(a, b Lease) int { return cmp.Compare(a.Attempt, b.Attempt) }
	for _, l := range slices.SortedStableFunc(slices.Values(c.Leases), byAttempt) {
		if l.Queue == q.Name {
			f := fates[l.Record.ID]
			f.leases = append(f.leases, l)
			fates[l.Record.ID] = f
		}
	}
	for _, l := range c.Letters {
		if l.Queue == q.Name {
			f := fates[l.ID]
			f.letters = append(f.letters, l)
			fates[l.ID] = f
		}
	}
	return fates
}

func (c *checker) checkLeases(q Queue, id string, f fate) {
	for i, l := range f.leases {
		if c.stored[l.Record.At] != l.Record.Content {
			c.report("diverged", "queue %s gave %+v, which its topic does not hold", q.Name, l.Record)
		}
		if l.Ack == Done && len(f.letters) > 0 {
			c.report("dead-letter", "queue %s took an acknowledgement of %s, and also made it a dead letter", q.Name, id)
		}
		for _, later := range f.leases[i+1:] {
			switch {
			case l.Ack == Done:
				c.report("redelivered", "queue %s took an acknowledgement of attempt %d at %s, and also gave attempt %d", q.Name, l.Attempt, id, later.Attempt)
			case later.Attempt == l.Attempt:
				c.report("lease", "queue %s gave attempt %d at %s twice", q.Name, l.Attempt, id)
			case later.Return < l.SafeUntil:
				c.report("lease", "queue %s gave %s again by %s, within a lease that ran until %s", q.Name, id, later.Return, l.SafeUntil)
			}
		}
	}
	if len(f.letters) > 1 {
		c.report("dead-letter", "queue %s wrote %d letters of %s", q.Name, len(f.letters), id)
	}
}

// checkEndings requires each record of an empty queue to have been acknowledged or made a dead letter.
func (c *checker) checkEndings(q Queue, log Log, fates map[string]fate) {
	for _, r := range log.Records {
		f := fates[r.ID]
		if _, acked := f.firstAck(); !acked && len(f.letters) == 0 {
			c.report("lost", "queue %s is empty, but %s at %s was neither acknowledged nor made a dead letter", q.Name, r.ID, r.At)
		}
		for _, l := range f.letters {
			if l.Content != r.Content {
				c.report("dead-letter", "queue %s wrote %+v as the letter of %+v", q.Name, l.Content, r.Content)
			}
		}
	}
}

// firstAck returns when the first acknowledgement was sent that may have been taken.
func (f fate) firstAck() (at time.Duration, acked bool) {
	for _, l := range f.leases {
		if (l.Ack == Done || l.Ack == Unknown) && (!acked || l.AckedAt < at) {
			at = l.AckedAt
			acked = true
		}
	}
	return at, acked
}

// unfinishedUntil returns a time before which the record cannot have been finished.
func (f fate) unfinishedUntil() (until time.Duration) {
	if len(f.letters) == 0 {
		until, _ = f.firstAck()
	}
	for _, l := range f.leases {
		until = max(until, l.Call)
	}
	return until
}

// checkKeyOrder requires that no record went out while an earlier one of its key was unfinished.
func (c *checker) checkKeyOrder(q Queue, log Log, fates map[string]fate) {
	busyUntil := map[string]time.Duration{}
	for _, r := range log.Records {
		f := fates[r.ID]
		for _, l := range f.leases {
			if l.Return < busyUntil[r.Key] {
				c.report("key-order", "queue %s gave %s by %s, but an earlier record of key %s was unfinished until %s",
					q.Name, r.At, l.Return, r.Key, busyUntil[r.Key])
			}
		}
		busyUntil[r.Key] = max(busyUntil[r.Key], f.unfinishedUntil())
	}
}
