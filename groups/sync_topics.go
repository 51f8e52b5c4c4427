package groups

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster/meta"
)

// syncAllTopics is syncTopics for each group that needs it.
func (l *leader) syncAllTopics() error {
	metadata := l.node.Metadata()
	var behind []string
	l.eachGroup(func(g *group) {
		if g.topicChanges(metadata) != nil {
			behind = append(behind, g.name)
		}
	})
	var work errgroup.Group
	work.SetLimit(fanOut)
	for _, name := range behind {
		work.Go(func() error { return l.syncTopics(l.term, name) })
	}
	return work.Wait()
}

// syncTopics brings the group's topics up to this node's metadata.
func (l *leader) syncTopics(ctx context.Context, name string) error {
	metadata := l.node.Metadata()
	var e *syncTopics
	err := l.locked(func(s *state) error {
		g := s.groups[name]
		e = g.topicChanges(metadata)
		if e != nil && s.checkGrowth(g, e.grown) != nil {
			// The group's polls report this. Its other requests, which may make room, must still work.
			e.grown = nil
		}
		return nil
	})
	if e == nil || len(e.deleted)+len(e.grown) == 0 {
		return err
	}
	if len(e.deleted) > 0 {
		// A topic may also be missing because this node has not yet heard of it. Dropping it then would lose commits.
		metadata, err := l.node.CurrentMetadata(ctx)
		if err != nil {
			return err
		}
		e.deleted = slices.DeleteFunc(e.deleted, func(id meta.TopicID) bool {
			_, exists := metadata.TopicByID(id)
			return exists
		})
	}
	_, err = l.propose(ctx, e)
	return err
}

// topicChanges returns what metadata says of g's topics that g does not know, or nil. g may be nil.
func (g *group) topicChanges(metadata *meta.Metadata) *syncTopics {
	if g == nil {
		return nil
	}
	var deleted []meta.TopicID
	var grown []topicRef
	for _, t := range g.topics {
		current, exists := metadata.TopicByID(t.id)
		if !exists {
			deleted = append(deleted, t.id)
		} else if current.Partitions > len(t.partitions) {
			grown = append(grown, refOf(current))
		}
	}
	if deleted == nil && grown == nil {
		return nil
	}
	return &syncTopics{g.name, deleted, grown}
}
