package groups

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// lagTimeout bounds how long a description waits for one partition.
const lagTimeout = 5 * time.Second

// lagOf counts the offsets from position, or from the partition's start if that is later, to its end.
// It is 0 if none of them can be read.
func lagOf(position record.Offset, b cluster.Bounds) int64 {
	position = max(position, b.Start)
	if position >= b.Readable {
		return 0
	}
	return int64(b.End - position)
}

// lagMeter fills in what only the partitions know, for all the groups of one request.
// It remembers the partitions that did not answer, so that the request waits for each only once.
type lagMeter struct {
	node *cluster.Node

	// mu guards unavailable.
	mu          sync.Mutex
	unavailable map[partitionID]error
}

func newLagMeter(node *cluster.Node) *lagMeter {
	return &lagMeter{node: node, unavailable: map[partitionID]error{}}
}

// measure drops the partitions of deleted topics, and marks those that have no leader.
func (m *lagMeter) measure(ctx context.Context, groups []Group) error {
	bounds, err := m.bounds(ctx, groups)
	if err != nil {
		return err
	}
	for i := range groups {
		g := &groups[i]
		g.Partitions = slices.DeleteFunc(g.Partitions, func(p Progress) bool {
			_, answered := bounds[p.id()]
			return !answered && m.failure(p.id()) == nil
		})
		for j := range g.Partitions {
			p := &g.Partitions[j]
			if b, answered := bounds[p.id()]; answered {
				p.End = b.End
				p.Lag = lagOf(p.Offset, b)
				g.Lag += p.Lag
			}
		}
	}
	if err := m.measureAges(ctx, groups); err != nil {
		return err
	}
	for i := range groups {
		m.markUnavailable(&groups[i])
	}
	return ctx.Err()
}

func (m *lagMeter) markUnavailable(g *Group) {
	for i := range g.Partitions {
		p := &g.Partitions[i]
		p.Unavailable = m.failure(p.id())
		if p.Unavailable == nil {
			continue
		}
		g.Lag -= p.Lag
		p.End = p.Offset
		p.Lag = 0
		p.Age = 0
	}
}

// bounds asks each of the groups' partitions once, and returns those that answered.
func (m *lagMeter) bounds(ctx context.Context, groups []Group) (map[partitionID]cluster.Bounds, error) {
	metadata := m.node.Metadata()
	var partitions []meta.Partition
	seen := map[partitionID]bool{}
	for _, g := range groups {
		for _, p := range g.Partitions {
			if seen[p.id()] {
				continue
			}
			seen[p.id()] = true
			if found, exists := p.id().in(metadata); exists && m.failure(p.id()) == nil {
				partitions = append(partitions, found)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	answered := make(map[partitionID]cluster.Bounds, len(partitions))
	for i, b := range m.node.Bounds(ctx, partitions) {
		id := partitionID{partitions[i].Topic.ID, partitions[i].Index}
		switch {
		case b.Err == nil:
			answered[id] = b
		case problem.Is(b.Err, problem.TopicNotFound):
		case problem.Is(b.Err, problem.Unavailable):
			m.fail(id, b.Err)
		default:
			return nil, b.Err
		}
	}
	return answered, nil
}

// measureAges follows the lags. Groups that stand at the same record share one lookup.
func (m *lagMeter) measureAges(ctx context.Context, groups []Group) error {
	type recordID struct {
		partition partitionID
		offset    record.Offset
	}
	standingAt := map[recordID][]*Progress{}
	for _, g := range groups {
		for i := range g.Partitions {
			if p := &g.Partitions[i]; p.Lag > 0 {
				oldest := recordID{p.id(), p.End - record.Offset(p.Lag)}
				standingAt[oldest] = append(standingAt[oldest], p)
			}
		}
	}
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(fanOut)
	for oldest, all := range standingAt {
		work.Go(func() error {
			age, err := m.age(ctx, oldest.partition, oldest.offset)
			for _, p := range all {
				p.Age = age
			}
			return err
		})
	}
	return work.Wait()
}

// age returns how long ago a record was stored, or zero if that cannot be told.
func (m *lagMeter) age(ctx context.Context, id partitionID, offset record.Offset) (time.Duration, error) {
	p, exists := id.in(m.node.Metadata())
	if !exists || m.failure(id) != nil || ctx.Err() != nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	storedMs, err := m.node.StoredAt(ctx, p, offset)
	switch {
	case problem.Is(err, problem.OffsetExpired), problem.Is(err, problem.TopicNotFound), problem.Is(err, problem.DataCorrupt):
		// A record that has just gone, or is damaged, has no age. The rest of the description still holds.
		return 0, nil
	case problem.Is(err, problem.Unavailable):
		m.fail(id, err)
		return 0, nil
	case err != nil || storedMs == 0:
		return 0, err
	}
	return max(time.Since(time.UnixMilli(storedMs)), 0), nil
}

func (m *lagMeter) fail(id partitionID, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unavailable[id] = err
}

func (m *lagMeter) failure(id partitionID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unavailable[id]
}
