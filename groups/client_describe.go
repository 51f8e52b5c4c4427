package groups

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster/meta"
)

// describeBatchBytes bounds the descriptions that one request holds at a time, unless a single group is larger.
const describeBatchBytes = 8 << 20

// List returns all groups, by name.
func (c Client) List(ctx context.Context) ([]Listed, error) {
	all, err := fromEachLog(func(slot int) ([]Listed, error) {
		return value(listRoute.call(ctx, c.node, slot, &listRequest{Sized: true}))
	})
	if err != nil {
		return nil, err
	}
	var size int64
	for _, g := range all {
		size += int64(len(g.Name)) + 32
	}
	if err := c.memory.ReserveAnswer(size); err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	// A group that was deleted and made again meanwhile can be there twice.
	return slices.CompactFunc(all, func(a, b Listed) bool { return a.Name == b.Name }), nil
}

// DescribeEach calls visit with each of the groups that still exists, in the order of their names.
// It holds only a few at a time, and reserves their memory before the first call.
func (c Client) DescribeEach(ctx context.Context, listed []Listed, visit func(Group) error) error {
	batches, largestBytes := inBatches(listed)
	if err := c.memory.ReserveAnswer(largestBytes); err != nil {
		return err
	}
	meter := newLagMeter(c.node)
	for _, names := range batches {
		found, err := c.describe(ctx, names, meter)
		if err != nil {
			return err
		}
		for _, g := range found {
			if err := visit(g); err != nil {
				return err
			}
		}
	}
	return nil
}

// inBatches splits the groups' names into runs of at most describeBatchBytes, and keeps their order.
func inBatches(listed []Listed) (batches [][]string, largestBytes int64) {
	var batchBytes int64
	for _, g := range listed {
		if len(batches) == 0 || batchBytes+g.SizeBytes > describeBatchBytes {
			batches = append(batches, nil)
			batchBytes = 0
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], g.Name)
		batchBytes += g.SizeBytes
		largestBytes = max(largestBytes, batchBytes)
	}
	return batches, largestBytes
}

// Describe returns one group, with its lag.
func (c Client) Describe(ctx context.Context, group string) (Group, error) {
	if err := c.reserveFor(ctx, group); err != nil {
		return Group{}, err
	}
	found, err := c.describe(ctx, []string{group}, newLagMeter(c.node))
	if err != nil {
		return Group{}, err
	}
	if len(found) == 0 {
		return Group{}, groupNotFound(group)
	}
	return found[0], nil
}

// Commits returns all of a group's commits, by topic and partition.
func (c Client) Commits(ctx context.Context, group string) ([]Commit, error) {
	if err := c.reserveFor(ctx, group); err != nil {
		return nil, err
	}
	return value(commitsRoute.call(ctx, c.node, slotOf(group), &group))
}

// reserveFor checks that the group exists, and reserves the memory for an answer about it.
func (c Client) reserveFor(ctx context.Context, group string) error {
	if err := c.checkGroup(ctx, group); err != nil {
		return err
	}
	listed, exists, err := c.lookUp(ctx, group)
	if err != nil {
		return err
	}
	if !exists {
		return groupNotFound(group)
	}
	return c.memory.ReserveAnswer(listed.SizeBytes)
}

func (c Client) lookUp(ctx context.Context, group string) (found Listed, exists bool, err error) {
	listed, err := value(listRoute.call(ctx, c.node, slotOf(group), &listRequest{Sized: true, Only: group}))
	for _, g := range listed {
		if g.Name == group {
			return g, true, nil
		}
	}
	return Listed{}, false, err
}

// describe returns those of the groups that exist, by name.
func (c Client) describe(ctx context.Context, names []string, meter *lagMeter) ([]Group, error) {
	var bySlot [meta.GroupLogs][]string
	for _, name := range names {
		slot := slotOf(name)
		bySlot[slot] = append(bySlot[slot], name)
	}
	found, err := fromEachLog(func(slot int) ([]Group, error) {
		if len(bySlot[slot]) == 0 {
			return nil, nil
		}
		return value(describeRoute.call(ctx, c.node, slot, &bySlot[slot]))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return found, meter.measure(ctx, found)
}

// fromEachLog asks all the logs at once, and joins their answers.
func fromEachLog[T any](ask func(slot int) ([]T, error)) ([]T, error) {
	var answers [meta.GroupLogs][]T
	var work errgroup.Group
	for slot := range answers {
		work.Go(func() (err error) {
			answers[slot], err = ask(slot)
			return err
		})
	}
	err := work.Wait()
	return slices.Concat(answers[:]...), err
}
