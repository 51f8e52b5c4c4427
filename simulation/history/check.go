package history

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"
)

// maxExamples bounds the violations listed for one rule: one lost segment breaks it many times.
const maxExamples = 5

type checker struct {
	*History
	violations []Violation
	counts     map[string]int

	final  map[Partition]Log
	stored map[Position]Content // the final logs
	known  map[Position]Content // all that the server ever acknowledged or showed
	places map[string]Position  // known, by ID
}

// Check returns the broken promises, or nothing. The clients must have stopped.
func (h *History) Check() []Violation {
	c := &checker{
		History: h, counts: map[string]int{}, final: map[Partition]Log{},
		stored: map[Position]Content{}, known: map[Position]Content{}, places: map[string]Position{},
	}
	for _, v := range h.Seen {
		c.report(v.Rule, "%s", v.Detail)
	}
	if h.Final == nil {
		c.report("recovery", "the logs could not be read after the faults")
		return c.violations
	}
	for _, step := range []func(){
		c.index, c.checkOrigins, c.checkSurvival, c.checkAtomicity, c.checkOrder, c.checkReads,
		c.checkCommits, c.checkPipeline, c.checkReplicas, c.checkAppends, c.checkMarks, c.checkQueues,
		c.checkKeyAppends,
	} {
		step()
	}
	return c.violations
}

func (c *checker) report(rule, format string, args ...any) {
	if c.counts[rule]++; c.counts[rule] <= maxExamples {
		c.violations = append(c.violations, Violation{rule, fmt.Sprintf(format, args...)})
	}
}

// index checks that there is one record at an offset, and one offset for a record, whoever looks.
func (c *checker) index() {
	for _, log := range c.Final {
		c.final[log.Partition] = log
		c.checkSequence(Position{log.Partition, log.Start}, log.End, log.Records)
		if c.Policies[log.Partition.Topic] == Kept && log.Start != 0 {
			c.report("lost", "%s is kept forever but starts at %d", log.Partition, log.Start)
		}
		for _, r := range log.Records {
			c.stored[r.At] = r.Content
		}
		c.learn(log.Records...)
	}
	for _, w := range c.Writes {
		for i, at := range w.Placed {
			c.learn(Record{at, w.Sent[i]})
		}
	}
	for _, read := range c.Reads {
		c.learn(read.Records...)
	}
	for _, delivery := range c.Deliveries {
		c.learn(delivery.Records...)
	}
}

func (c *checker) learn(records ...Record) {
	for _, r := range records {
		if other, ok := c.known[r.At]; ok && other != r.Content {
			c.report("diverged", "%s held both %+v and %+v", r.At, other, r.Content)
		}
		if other, ok := c.places[r.ID]; ok && other != r.At {
			c.report("duplicate", "%s is at both %s and %s", r.ID, other, r.At)
		}
		c.known[r.At], c.places[r.ID] = r.Content, r.At
	}
}

// checkOrigins finds records that nobody sent, or whose write was refused.
func (c *checker) checkOrigins() {
	outcomes := map[Content]Outcome{}
	for _, w := range c.Writes {
		for _, content := range w.Sent {
			outcomes[content] = w.Outcome
		}
	}
	for at, content := range c.known {
		switch outcome, sent := outcomes[content]; {
		case !sent:
			c.report("invented", "nobody sent %+v, seen at %s", content, at)
		case outcome == Failed:
			c.report("failed-write", "%s was refused but is at %s", content.ID, at)
		}
	}
}

// checkSurvival requires all that was acknowledged or read to be there at the end, unless the topic's
// policy lets it go.
func (c *checker) checkSurvival() {
	newest := map[string]Record{}
	for at, content := range c.known {
		log := c.final[at.Partition]
		compacted := c.Policies[at.Partition.Topic] == Compacted
		if at.Offset >= log.End || !compacted && at.Offset >= log.Start && c.stored[at] != content {
			c.report("lost", "%s was at %s and is gone", content.ID, at)
		}
		if last, ok := newest[content.Key]; compacted && (!ok || at.Offset > last.At.Offset) {
			newest[content.Key] = Record{at, content}
		}
	}
	for key, want := range newest {
		got, live := liveKeys(c.final[want.At.Partition])[key]
		if want.Tombstone && live {
			c.report("resurrected", "key %s was deleted at %s but holds %s", key, want.At, got.ID)
		} else if !want.Tombstone && got != want {
			c.report("lost", "key %s should hold %s from %s, not %q", key, want.ID, want.At, got.ID)
		}
	}
}

func liveKeys(log Log) map[string]Record {
	live := map[string]Record{}
	for _, r := range log.Records {
		if live[r.Key] = r; r.Tombstone {
			delete(live, r.Key)
		}
	}
	return live
}

// checkAtomicity requires each partition's share of a write to be whole, in order and adjacent, and a
// transaction to be whole across partitions.
func (c *checker) checkAtomicity() {
	homes := map[string]Partition{} // topics do not share keys, but for the pipeline's two
	for at, content := range c.known {
		if at.Partition.Topic == c.Input {
			if home, ok := homes[content.Key]; ok && home != at.Partition {
				c.report("order", "key %s is in both %s and %s", content.Key, home, at.Partition)
			}
			homes[content.Key] = at.Partition
		}
	}
	for _, w := range c.Writes {
		last := map[Partition]int64{}
		var missing []Content
		for _, content := range w.Sent {
			at, ok := c.places[content.ID]
			if !ok {
				missing = append(missing, content)
				continue
			}
			if previous, ok := last[at.Partition]; ok && at.Offset != previous+1 {
				c.report("order", "%s is at %s, but its request's previous record is at %d", content.ID, at, previous)
			}
			last[at.Partition] = at.Offset
		}
		for _, content := range missing {
			_, shareStored := last[homes[content.Key]]
			if w.Outcome == Done {
				c.report("lost", "%s was acknowledged and never seen", content.ID)
			} else if shareStored || w.Transaction && len(last) > 0 {
				c.report("torn", "%s is missing from a write that was partly stored", content.ID)
			}
		}
	}
}

// checkOrder requires a write to land after every write acknowledged before it began, which keeps
// each key's order.
func (c *checker) checkOrder() {
	acknowledged := c.acknowledged()
	for _, w := range c.Writes {
		for _, content := range w.Sent {
			at, ok := c.places[content.ID]
			if before := acknowledged[at.Partition].highestBefore(w.Call); ok && at.Offset <= before {
				c.report("order", "%s is at %s, yet %d was acknowledged before it was sent", content.ID, at, before)
			}
		}
	}
}

func (c *checker) checkReads() {
	acknowledged := c.acknowledged()
	for _, read := range c.Reads {
		c.checkSequence(read.From, read.Next, read.Records)
		before := acknowledged[read.From.Partition].highestBefore(read.Call)
		if read.End <= before || read.Next <= read.From.Offset && read.From.Offset <= before {
			c.report("stale-read", "a read of %s at %s went to %d of %d, after %d was acknowledged",
				read.From, read.Call, read.Next, read.End, before)
		}
	}
}

// checkSequence requires records to fill [from, next), with gaps only in a compacted topic.
func (c *checker) checkSequence(from Position, next int64, records []Record) {
	dense := c.Policies[from.Partition.Topic] != Compacted
	want := from.Offset
	for _, r := range records {
		if r.At.Offset < want || dense && r.At.Offset != want {
			c.report("gap", "a read from %s gave offset %d where %d was due", from, r.At.Offset, want)
		}
		want = r.At.Offset + 1
	}
	if next < want || dense && next != want {
		c.report("gap", "a read from %s stopped at %d but goes on from %d", from, want, next)
	}
}

func (c *checker) acknowledged() map[Partition]timeline {
	timelines := map[Partition]timeline{}
	for _, w := range c.Writes {
		for _, at := range w.Placed {
			timelines[at.Partition] = append(timelines[at.Partition], moment{w.Return, at.Offset})
		}
	}
	for _, t := range timelines {
		t.seal()
	}
	return timelines
}

// timeline, once sealed, tells the highest offset that had been reported by any time.
type timeline []moment

type moment struct {
	at     time.Duration
	offset int64
}

func (t timeline) seal() {
	slices.SortFunc(t, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(t); i++ {
		t[i].offset = max(t[i].offset, t[i-1].offset)
	}
}

func (t timeline) highestBefore(at time.Duration) int64 {
	if i := sort.Search(len(t), func(i int) bool { return t[i].at >= at }); i > 0 {
		return t[i-1].offset
	}
	return -1
}
