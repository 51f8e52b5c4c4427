package groups

import (
	"context"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// Commit commits the cursor if offsets is nil, and otherwise offsets, with the cursor (unless "") as proof
// of ownership. It returns the commits that now stand for those partitions.
func (c Client) Commit(ctx context.Context, group, cursorText string, offsets []Commit) ([]Commit, error) {
	if err := c.checkGroup(ctx, group); err != nil {
		return nil, err
	}
	cur, err := c.optionalCursor(cursorText, group, "")
	if err != nil {
		return nil, err
	}
	if cur == nil && len(offsets) == 0 {
		return nil, problem.Invalid("there is nothing to commit; give cursor, offsets, or both")
	}
	// A cursor cannot have read past the end, so the end need not be asked for.
	checkEnds := cur == nil
	positions, err := c.positions(ctx, offsets, checkEnds)
	if err != nil {
		return nil, err
	}
	e := &commit{group: group, cursor: cur, whole: offsets == nil, positions: positions}
	return value(commitRoute.call(ctx, c.node, slotOf(group), &change{group, e}))
}

// Locate turns a position into an offset for each of a topic's partitions, for Reset.
func (c Client) Locate(ctx context.Context, t *meta.Topic, to cluster.Position) ([]Commit, error) {
	found, err := c.node.Resolve(ctx, t.All(), to)
	if err != nil {
		return nil, err
	}
	offsets := make([]Commit, len(found))
	for i, offset := range found {
		offsets[i] = Commit{TopicPartition: TopicPartition{t.Name, i}, Offset: offset}
	}
	return offsets, nil
}

// Reset moves commits in either direction, also under live members. A dry run only checks.
func (c Client) Reset(ctx context.Context, group string, offsets []Commit, dryRun bool) ([]Commit, error) {
	if err := c.checkGroup(ctx, group); err != nil {
		return nil, err
	}
	positions, err := c.positions(ctx, offsets, true)
	if err != nil {
		return nil, err
	}
	if dryRun {
		return offsets, nil
	}
	return value(changeRoute.call(ctx, c.node, slotOf(group), &change{group, &reset{group, positions}}))
}

// positions checks offsets against the topics and, if checkEnds, against their partitions' ends.
func (c Client) positions(ctx context.Context, offsets []Commit, checkEnds bool) ([]position, error) {
	// The offsets are held as they came, as positions, and twice as an entry.
	if err := c.memory.ReserveRequest(4 * SizeOfCommits(offsets)); err != nil {
		return nil, err
	}
	metadata := c.node.Metadata()
	positions := make([]position, len(offsets))
	partitions := make([]meta.Partition, len(offsets))
	seen := make(map[TopicPartition]bool, len(offsets))
	for i, o := range offsets {
		t, err := metadata.Topic(o.Topic)
		if err != nil {
			return nil, err
		}
		partitions[i], err = t.Partition(o.Partition)
		switch {
		case err != nil:
			return nil, err
		case seen[o.TopicPartition]:
			return nil, problem.Invalid("offsets[%d] names %s/%d a second time; give each partition once", i, o.Topic, o.Partition)
		case o.Offset < 0:
			return nil, problem.Invalid("offsets[%d].offset is %d; give the next offset to read, 0 or more", i, o.Offset)
		case len(o.Metadata) > MaxMetadataBytes:
			return nil, problem.New(problem.TooLarge, "offsets[%d].metadata is %d bytes; the limit is %d (4 KiB)", i, len(o.Metadata), MaxMetadataBytes)
		}
		seen[o.TopicPartition] = true
		positions[i] = position{refOf(t), o.Partition, o.Offset, o.Metadata}
	}
	if !checkEnds {
		return positions, nil
	}
	for i, b := range c.node.Bounds(ctx, partitions) {
		if b.Err != nil {
			return nil, b.Err
		}
		if o := offsets[i]; o.Offset > b.Written {
			return nil, problem.New(problem.OffsetOutOfRange, "offsets[%d]: offset %d is past the end of %s/%d, which is %d; give the next offset to read",
				i, o.Offset, o.Topic, o.Partition, b.End).WithBounds(int64(b.Start), int64(b.End))
		}
	}
	return positions, nil
}
