package history

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

type subscription struct {
	group     string
	partition Partition
}

// checkCommits requires that no commit goes back, and that none passes a record which the group had
// not been given by then.
func (c *checker) checkCommits() {
	reported := map[subscription]timeline{}
	for _, commit := range c.Commits {
		s := subscription{commit.Group, commit.At.Partition}
		reported[s] = append(reported[s], moment{commit.Return, commit.At.Offset})
	}
	for _, t := range reported {
		t.seal()
	}
	covered := c.deliveredPrefixes()
	for _, commit := range c.Commits {
		s := subscription{commit.Group, commit.At.Partition}
		if before := reported[s].highestBefore(commit.Call); commit.At.Offset < before {
			c.report("commit-went-back", "group %s was at %d, then at %s (%s)", s.group, before, commit.At, commit.Call)
		}
		if given := covered[s].highestBefore(commit.Return) + 1; commit.At.Offset > given {
			c.report("skipped", "group %s committed %s without being given %d", s.group, commit.At, given)
		}
	}
}

// deliveredPrefixes tells when each group had been given every offset up to some point.
func (c *checker) deliveredPrefixes() map[subscription]timeline {
	first := map[subscription]map[int64]time.Duration{}
	for _, delivery := range c.Deliveries {
		for _, r := range delivery.Records {
			s := subscription{delivery.Group, r.At.Partition}
			if first[s] == nil {
				first[s] = map[int64]time.Duration{}
			}
			if at, ok := first[s][r.At.Offset]; !ok || delivery.Return < at {
				first[s][r.At.Offset] = delivery.Return
			}
		}
	}
	prefixes := map[subscription]timeline{}
	for s, times := range first {
		var latest time.Duration
		for offset := int64(0); ; offset++ {
			at, ok := times[offset]
			if !ok {
				break
			}
			latest = max(latest, at)
			prefixes[s] = append(prefixes[s], moment{latest, offset})
		}
	}
	return prefixes
}

// checkPipeline requires each key's output to be its input: once, and in order.
func (c *checker) checkPipeline() {
	inputs, outputs := map[string][]string{}, map[string][]string{}
	copies := map[string]int{}
	for _, log := range c.Final {
		for _, r := range log.Records {
			switch log.Partition.Topic {
			case c.Input:
				inputs[r.Key] = append(inputs[r.Key], r.ID)
			case c.Output:
				outputs[r.Key] = append(outputs[r.Key], r.Source)
				copies[r.Source]++
			}
		}
	}
	for key, ids := range inputs {
		if i := slices.IndexFunc(ids, func(id string) bool { return copies[id] > 1 || c.CaughtUp && copies[id] == 0 }); i >= 0 {
			c.report("exactly-once", "the pipeline put out %s %d times", ids[i], copies[ids[i]])
		} else if c.CaughtUp && !slices.Equal(ids, outputs[key]) {
			c.report("order", "the pipeline's output for key %s is not in the order of its input", key)
		}
	}
}

// checkReplicas allows for each node being at its own stage of retention and compaction.
func (c *checker) checkReplicas() {
	copies := map[Partition]int{}
	for node, logs := range c.Replicas {
		for _, got := range logs {
			copies[got.Partition]++
			want := c.final[got.Partition]
			var equal bool
			switch c.Policies[got.Partition.Topic] {
			case Compacted:
				equal = maps.Equal(liveKeys(got), liveKeys(want))
			case Trimmed:
				start := max(got.Start, want.Start)
				equal = slices.Equal(recordsFrom(got, start), recordsFrom(want, start))
			case Kept:
				equal = slices.Equal(got.Records, want.Records)
			}
			if !equal || got.End != want.End {
				c.report("replicas", "%s differs on %s: it has %d records in [%d, %d), the cluster %d in [%d, %d)",
					node, got.Partition, len(got.Records), got.Start, got.End, len(want.Records), want.Start, want.End)
			}
		}
	}
	for p := range c.final {
		if want := min(Copies, len(c.Replicas)); copies[p] != want {
			c.report("replicas", "%s has %d copies, not %d", p, copies[p], want)
		}
	}
}

// Agree compares two reads of a partition that is being written, over the offsets that both cover.
func Agree(a, b Log, policy Policy) error {
	inA, inB := map[int64]Record{}, map[int64]Record{}
	for _, r := range a.Records {
		inA[r.At.Offset] = r
	}
	for _, r := range b.Records {
		inB[r.At.Offset] = r
	}
	for offset := max(a.Start, b.Start); offset < min(a.End, b.End); offset++ {
		x, hasA := inA[offset]
		y, hasB := inB[offset]
		if x != y && (hasA && hasB || policy != Compacted) {
			return fmt.Errorf("%s@%d was read as both %+v and %+v", a.Partition, offset, x.Content, y.Content)
		}
	}
	return nil
}

func recordsFrom(log Log, start int64) []Record {
	return slices.DeleteFunc(slices.Clone(log.Records), func(r Record) bool { return r.At.Offset < start })
}
