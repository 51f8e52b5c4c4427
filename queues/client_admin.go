package queues

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// fanOut bounds the queues that one request describes at a time.
	fanOut = 32
	// minLetterRetention is a topic's default.
	minLetterRetention = 7 * 24 * time.Hour
)

// Settings returns a queue's settings, which hold its secrets. The caller must not change them.
func (c Client) Settings(ctx context.Context, name string) (*Settings, error) {
	return ask(ctx, c, settingsRoute, name, &Target{Name: name})
}

// Describe returns a queue and its counts.
func (c Client) Describe(ctx context.Context, name string) (*State, error) {
	return ask(ctx, c, describeRoute, name, &Target{Name: name})
}

// Names returns the names of all queues, sorted.
func (c Client) Names(ctx context.Context) (all []string, err error) {
	if !c.node.Metadata().HasService(meta.Queues) {
		return nil, nil
	}
	for slot := range meta.Queues.Logs {
		names, err := namesRoute.call(ctx, c.node, meta.Queues.Log(slot), &none{})
		if err != nil {
			return nil, err
		}
		all = append(all, *names...)
	}
	slices.Sort(all)
	return all, nil
}

// DescribeAll describes those of the queues that still exist, in order.
func (c Client) DescribeAll(ctx context.Context, names []string) ([]State, error) {
	return describeEach(names, func(name string) (*State, error) { return c.Describe(ctx, name) })
}

// describeEach returns the descriptions that succeed, and the first failure but for a queue that is gone.
func describeEach[T any](items []T, describe func(T) (*State, error)) (states []State, err error) {
	results := make([]*State, len(items))
	var work errgroup.Group
	work.SetLimit(fanOut)
	for i, item := range items {
		work.Go(func() error {
			state, err := describe(item)
			if err == nil {
				results[i] = state
			}
			if problem.Is(err, problem.QueueNotFound) {
				return nil
			}
			return err
		})
	}
	err = work.Wait()
	for _, state := range results {
		if state != nil {
			states = append(states, *state)
		}
	}
	return states, err
}

// Create makes a queue from checked settings, and its dead-letter topic if that is missing. It fails with queue_exists if the name is taken.
func (c Client) Create(ctx context.Context, s *Settings, from cluster.Position) error {
	topic, err := c.node.Metadata().Topic(s.Topic)
	if err != nil {
		return err
	}
	starts, err := c.node.Resolve(ctx, topic.All(), from)
	if err != nil {
		return err
	}
	if err := c.node.FoundService(ctx, meta.Queues, "a queue"); err != nil {
		return err
	}
	s.ID = rand.Text()
	s.TopicID = topic.ID
	return c.put(ctx, s, &rules.Put{Starts: starts})
}

// Alter stores checked settings that were made from the queue's. It fails with queue_exists if those have changed since.
func (c Client) Alter(ctx context.Context, s *Settings) error {
	if !s.Paused {
		s.PauseReason = ""
	}
	return c.put(ctx, s, &rules.Put{Replaces: s.Revision})
}

func (c Client) put(ctx context.Context, s *Settings, e *rules.Put) error {
	if err := c.makeDeadLetterTopic(ctx, s); err != nil {
		return err
	}
	s.Revision = rand.Text()
	e.Settings = *s
	_, err := ask(ctx, c, putRoute, s.Name, e)
	return err
}

// makeDeadLetterTopic gives a new one room for any record of the queue's topic, and at least as long a life.
func (c Client) makeDeadLetterTopic(ctx context.Context, s *Settings) error {
	m := c.node.Metadata()
	source, exists := m.TopicByID(s.TopicID)
	if _, err := m.Topic(s.DeadLetterTopic); err == nil || !exists {
		return nil
	}
	given := meta.SettingsPatch{MaxRecordBytes: new(min(source.MaxRecordBytes+letterOverheadBytes, meta.MaxRecordBytes))}
	if source.RetentionTime == meta.Forever || source.RetentionTime > minLetterRetention {
		given.RetentionTime = &source.RetentionTime
	}
	_, _, _, err := c.node.CreateTopic(ctx, s.DeadLetterTopic, given)
	if problem.Is(err, problem.TopicExists) {
		return nil
	}
	return err
}

// Delete forgets a queue.
func (c Client) Delete(ctx context.Context, t Target) error {
	_, err := ask(ctx, c, deleteRoute, t.Name, &rules.Delete{Name: t.Name, ID: t.ID})
	return err
}
