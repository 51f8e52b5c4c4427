package groups

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
)

// Commit sets commits to any offset, also an earlier one or one past the end. A negative offset removes the commit.
// It returns an error or nil for each. Those with none took effect together.
func (g KafkaGroup) Commit(ctx context.Context, metadata *meta.Metadata, who classic.Identity, commits []Commit) ([]error, error) {
	e, errs, err := g.commitEntry(metadata, who, commits)
	if e == nil {
		return errs, err
	}
	return errs, forKafka(g.leader.kafkaCommit(ctx, who, e))
}

// commitEntry returns an error or nil for each commit, and an entry of those with none, if there are any.
func (g KafkaGroup) commitEntry(metadata *meta.Metadata, who classic.Identity, commits []Commit) (*kafkaCommit, []error, error) {
	// The commits are held as they came, as positions, and twice as an entry.
	if err := g.client.memory.ReserveRequest(4 * SizeOfCommits(commits)); err != nil {
		return nil, nil, err
	}
	e := &kafkaCommit{group: g.name, generation: int64(who.Generation)}
	errs := make([]error, len(commits))
	seen := map[TopicPartition]bool{}
	// Of two commits for one partition, the later counts.
	for i := len(commits) - 1; i >= 0; i-- {
		c := commits[i]
		p, err := c.in(metadata)
		switch {
		case err != nil:
			errs[i] = err
			continue
		case len(c.Metadata) > MaxMetadataBytes:
			errs[i] = classic.MetadataTooLarge
			continue
		case seen[c.TopicPartition]:
		case c.Offset < 0:
			e.removals = append(e.removals, partitionID{p.Topic.ID, p.Index})
		default:
			e.positions = append(e.positions, position{refOf(p.Topic), p.Index, c.Offset, c.Metadata})
		}
		seen[c.TopicPartition] = true
	}
	if len(seen) == 0 {
		return nil, errs, nil
	}
	return e, errs, nil
}

func (tp TopicPartition) in(metadata *meta.Metadata) (meta.Partition, error) {
	t, err := metadata.Topic(tp.Topic)
	if err != nil {
		return meta.Partition{}, err
	}
	return t.Partition(tp.Partition)
}

func (l *leader) kafkaCommit(ctx context.Context, who classic.Identity, e *kafkaCommit) error {
	newGroup := false
	err := l.locked(func(s *state) error {
		newGroup = s.groups[e.group] == nil
		return l.liveGroup(e.group).CheckCommit(time.Now(), who)
	})
	if err != nil {
		return l.confirm(ctx, err)
	}
	if err := l.all.checkRoom(newGroup, false); err != nil {
		return err
	}
	_, err = l.propose(ctx, e)
	if len(e.removals) > 0 {
		l.wakeSweeper() // A group with no commits left expires sooner.
	}
	return err
}

// Commits returns all of the group's commits, by topic and partition. A group that does not exist has none.
func (g KafkaGroup) Commits(ctx context.Context) ([]Commit, error) {
	if err := g.client.memory.ReserveAnswer(g.leader.commitsBytes(&g.name)); err != nil {
		return nil, err
	}
	commits, err := value(g.leader.commits(ctx, &g.name))
	if problem.Is(err, problem.GroupNotFound) {
		return nil, nil
	}
	return commits, forKafka(err)
}

// RemoveCommits removes commits in topics that no member reads. It returns an error or nil for each partition.
func (g KafkaGroup) RemoveCommits(ctx context.Context, metadata *meta.Metadata, partitions []TopicPartition) ([]error, error) {
	l := g.leader
	e := &removeCommits{group: g.name}
	errs := make([]error, len(partitions))
	err := l.locked(func(s *state) error {
		subscribed, err := kafkaSubscriptions(l.liveGroup(g.name).View(time.Now()))
		if err != nil {
			return err
		}
		for i, tp := range partitions {
			p, err := tp.in(metadata)
			switch {
			case err != nil:
				errs[i] = err
			case subscribed[tp.Topic] || s.groups[g.name].anyReader(p.Topic.ID, p.Index) != nil:
				errs[i] = classic.SubscribedToTopic
			default:
				e.removals = append(e.removals, partitionID{p.Topic.ID, p.Index})
			}
		}
		return nil
	})
	if err != nil {
		return nil, forKafka(l.confirm(ctx, err))
	}
	_, err = l.propose(ctx, e)
	l.wakeSweeper()
	return errs, forKafka(err)
}

// kafkaSubscriptions returns the topics that the members read. That is known only of consumers.
func kafkaSubscriptions(view classic.View) (map[string]bool, error) {
	if len(view.Members) > 0 && view.ProtocolType != classic.ConsumerProtocolType {
		return nil, problem.New(problem.GroupActive, "the group's members are not consumers; stop them first")
	}
	topics := map[string]bool{}
	for _, m := range view.Members {
		for _, p := range m.Protocols {
			for topic := range classic.SubscribedTopics(p.Metadata) {
				topics[topic] = true
			}
		}
	}
	return topics, nil
}
