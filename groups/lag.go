package groups

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"golang.org/x/sync/errgroup"
)

// measureLag fills in ends and lags, asking each partition once, and drops the partitions of
// deleted topics. It returns the topics that have a partition that did not answer.
func measureLag(ctx context.Context, node *cluster.Node, groups []Group) map[cluster.TopicID]error {
	meta := node.Metadata()
	var ps []cluster.Partition
	asked := map[lane]int{}
	for _, g := range groups {
		for _, p := range g.Partitions {
			l := lane{p.TopicID, p.Partition}
			if _, ok := asked[l]; ok {
				continue
			}
			if t, ok := meta.TopicByID(p.TopicID); ok && p.Partition < t.Partitions {
				asked[l], ps = len(ps), append(ps, cluster.Partition{Topic: t, Index: p.Partition})
			}
		}
	}
	bounds := node.Bounds(ctx, ps)
	failed := map[cluster.TopicID]error{}
	for i := range groups {
		g := &groups[i]
		g.Partitions = slices.DeleteFunc(g.Partitions, func(p Progress) bool {
			at, ok := asked[lane{p.TopicID, p.Partition}]
			return !ok || problem.Is(bounds[at].Err, problem.TopicNotFound)
		})
		for j := range g.Partitions {
			p := &g.Partitions[j]
			b := bounds[asked[lane{p.TopicID, p.Partition}]]
			if b.Err != nil {
				failed[p.TopicID] = b.Err
				continue
			}
			p.End, p.Lag = b.End, int64(max(b.End-max(p.Offset, b.Start), 0))
			g.Lag += p.Lag
		}
	}
	return failed
}

// measureAges follows measureLag. Groups that stand at the same record share one lookup.
func measureAges(ctx context.Context, node *cluster.Node, groups []Group) error {
	type place struct {
		lane
		offset record.Offset
	}
	waiting := map[place][]*Progress{}
	for _, g := range groups {
		for i := range g.Partitions {
			if p := &g.Partitions[i]; p.Lag > 0 {
				at := place{lane{p.TopicID, p.Partition}, p.End - record.Offset(p.Lag)}
				waiting[at] = append(waiting[at], p)
			}
		}
	}
	meta := node.Metadata()
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(fanOut)
	for at, all := range waiting {
		t, ok := meta.TopicByID(at.topic)
		if !ok {
			continue
		}
		work.Go(func() error {
			storedMs, err := node.StoredAt(ctx, cluster.Partition{Topic: t, Index: at.index}, at.offset)
			// A record that has just gone, or is damaged, has no age; the rest of the description still holds.
			if problem.Is(err, problem.OffsetExpired) || problem.Is(err, problem.TopicNotFound) || problem.Is(err, problem.DataCorrupt) {
				return nil
			}
			if err == nil && storedMs != 0 {
				for _, p := range all {
					p.Age = max(time.Since(time.UnixMilli(storedMs)), 0)
				}
			}
			return err
		})
	}
	return work.Wait()
}
