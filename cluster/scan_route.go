package cluster

import (
	"context"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
)

// route is the order in which a scan takes a topic's ranges.
type route struct {
	// Each of ordered must be read to its end before any later range is begun. One partition may have several.
	ordered []Range
	// unordered come next, and one that cannot be read holds up no other.
	unordered []Range
	// needless cannot hold a record that passes.
	needless []Range
}

// stay is a time during which a key's records went to one partition. The last has no end.
type stay struct {
	partition       int
	fromMs, untilMs int64
}

// staysOf lists where the topic has put a key as it grew, oldest first.
func staysOf(t *meta.Topic, key []byte) []stay {
	var stays []stay
	var sinceMs int64
	add := func(partitions int, untilMs int64) {
		partition := t.Partitioner.Partition(key, partitions)
		if len(stays) == 0 || stays[len(stays)-1].partition != partition {
			stays = append(stays, stay{partition: partition, fromMs: sinceMs})
		}
		stays[len(stays)-1].untilMs = untilMs
		sinceMs = untilMs
	}
	for _, growth := range t.Growths {
		add(growth.From, growth.AtMs)
	}
	add(t.Partitions, 0)
	return stays
}

// routeOfKey orders ranges so that a key's records come as they were written: first each partition that the key
// has belonged to, oldest first, and then the others, which have it only if a producer named them.
func (r *Reader) routeOfKey(ctx context.Context, t *meta.Topic, key []byte, ranges []Range, unavailable []int) (plan route, err error) {
	stays := staysOf(t, key)
	ranges = slices.Clone(ranges)
	for i, s := range stays {
		if slices.Contains(unavailable, s.partition) {
			return plan, nil // what it holds comes before all the rest
		}
		place := slices.IndexFunc(ranges, func(r Range) bool { return r.Partition.Index == s.partition })
		if place < 0 {
			continue
		}
		part, err := r.partDuring(ctx, ranges[place], s, stays[i+1:])
		if err != nil {
			return plan, err
		}
		if part.From < part.End {
			plan.ordered = append(plan.ordered, part)
		}
		ranges[place].From = part.End
	}
	others := slices.DeleteFunc(ranges, func(r Range) bool { return r.From >= r.End })
	if t.Keyed() && !t.StrayKeys {
		plan.needless = others
	} else {
		plan.unordered = others
	}
	return plan, nil
}

// partDuring returns the beginning of a range that belongs to a stay. That is all of it, unless the key came back to the partition later.
func (r *Reader) partDuring(ctx context.Context, at Range, s stay, later []stay) (Range, error) {
	back := slices.IndexFunc(later, func(other stay) bool { return other.partition == s.partition })
	if back < 0 {
		return at, nil
	}
	// Any time while the key was away divides its records rightly. The middle allows the most for clocks that differ.
	middleMs := (s.untilMs + later[back].fromMs + 1) / 2
	offsets, err := r.Resolve(ctx, []meta.Partition{at.Partition}, Position{Kind: AtStoredTime, TimeMs: middleMs})
	at.End = min(max(offsets[0], at.From), at.End)
	return at, err
}
