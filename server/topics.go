package server

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

const forever = "forever"

// ListTopics lists the topics that the caller may use.
func (s *Server) ListTopics(c echo.Context, params api.ListTopicsParams) error {
	rq := requestOf(c)
	meta, err := rq.metadata()
	if err != nil {
		return err
	}
	visible := slices.DeleteFunc(slices.Clone(meta.Topics()), func(t *cluster.Topic) bool { return !rq.seesTopic(t.Name) })
	topics, hasMore, err := listPage(visible, func(t *cluster.Topic) string { return t.Name }, params.Limit, params.After)
	if err != nil {
		return err
	}
	count := 0
	for _, t := range topics {
		count += t.Partitions
	}
	if err := rq.reserveDescription(count); err != nil {
		return err
	}
	partitions := make([]cluster.Partition, 0, count)
	for _, t := range topics {
		partitions = append(partitions, t.All()...)
	}
	states := s.node.Describe(rq.ctx(), partitions)
	answer := api.TopicList{Topics: make([]api.Topic, len(topics)), HasMore: hasMore}
	for i, t := range topics {
		answer.Topics[i] = topicAnswer(t, states[:t.Partitions], nil)
		answer.Topics[i].PartitionStates = nil
		states = states[t.Partitions:]
	}
	return rq.sendJSON(http.StatusOK, answer)
}

// GetTopic describes a topic and its partitions.
func (s *Server) GetTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	t, err := rq.topic(name)
	if err != nil {
		return err
	}
	if err := rq.reserveDescription(t.Partitions); err != nil {
		return err
	}
	return rq.sendTopic(http.StatusOK, t, nil)
}

// CreateTopic creates a topic, or confirms that it exists with the settings given.
func (s *Server) CreateTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	settings, err := rq.settings(name)
	if err != nil {
		return err
	}
	t, created, warnings, err := s.node.CreateTopic(rq.ctx(), name, settings)
	if err != nil {
		return err
	}
	if created {
		return rq.sendTopic(http.StatusCreated, t, warnings)
	}
	return rq.sendTopic(http.StatusOK, t, warnings)
}

// AlterTopic changes the settings given.
func (s *Server) AlterTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	settings, err := rq.settings(name)
	if err != nil {
		return err
	}
	t, warnings, err := s.node.AlterTopic(rq.ctx(), name, settings)
	if err != nil {
		return err
	}
	return rq.sendTopic(http.StatusOK, t, warnings)
}

// DeleteTopic deletes a topic and all that belongs to it.
func (s *Server) DeleteTopic(c echo.Context, name api.TopicName) error {
	if err := cluster.CheckName("topic", name); err != nil {
		return err
	}
	if err := s.node.DeleteTopic(requestOf(c).ctx(), name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// GetPartition describes one partition.
func (s *Server) GetPartition(c echo.Context, topic api.TopicName, index api.Partition) error {
	rq := requestOf(c)
	p, err := rq.partition(topic, index)
	if err != nil {
		return err
	}
	return rq.sendPartition(p)
}

// TrimPartition raises a partition's start.
func (s *Server) TrimPartition(c echo.Context, topic api.TopicName, index api.Partition, params api.TrimPartitionParams) error {
	rq := requestOf(c)
	if err := notNegative("before", &params.Before); err != nil {
		return err
	}
	p, err := rq.partition(topic, index)
	if err != nil {
		return err
	}
	if err := s.node.Trim(rq.ctx(), p, record.Offset(params.Before)); err != nil {
		return err
	}
	return rq.sendPartition(p)
}

// settings reads the body of a request that creates or alters a topic.
func (rq *request) settings(topic string) (patch cluster.SettingsPatch, err error) {
	if err := cluster.CheckName("topic", topic); err != nil {
		return patch, err
	}
	var given api.TopicSettings
	if err := rq.decode(&given); err != nil {
		return patch, err
	}
	// The answer describes the topic, and cannot be refused once the change is made.
	partitions := min(orZero(given.Partitions), cluster.MaxPartitions)
	if existing, err := rq.server.node.Metadata().Topic(topic); err == nil {
		partitions = max(partitions, existing.Partitions)
	}
	if err := rq.reserveDescription(partitions); err != nil {
		return patch, err
	}
	patch = cluster.SettingsPatch{
		Partitions: given.Partitions, ReplicationFactor: given.ReplicationFactor, Compact: given.Compact,
		Partitioner: (*record.Partitioner)(given.Partitioner), RetentionBytes: given.RetentionBytes,
	}
	if given.MaxRecordBytes != nil {
		patch.MaxRecordBytes = new(int(min(max(*given.MaxRecordBytes, math.MinInt), math.MaxInt)))
	}
	if given.RetentionTime != nil && *given.RetentionTime == forever {
		patch.RetentionTime = new(cluster.Forever)
	} else if patch.RetentionTime, err = durationSetting("retention_time", given.RetentionTime); err != nil {
		return patch, problem.Invalid("%v; or use %q", err, forever)
	}
	if patch.TombstoneRetention, err = durationSetting("tombstone_retention", given.TombstoneRetention); err != nil {
		return patch, err
	}
	patch.DedupeWindow, err = durationSetting("dedupe_window", given.DedupeWindow)
	return patch, err
}

func durationSetting(name string, text *string) (*time.Duration, error) {
	if text == nil {
		return nil, nil
	}
	d, err := parseDuration(name, text, 0)
	return &d, err
}

func (rq *request) sendTopic(status int, t *cluster.Topic, warnings []string) error {
	states := rq.server.node.Describe(rq.ctx(), t.All())
	return rq.sendJSON(status, topicAnswer(t, states, warnings))
}

func (rq *request) sendPartition(p cluster.Partition) error {
	state := rq.server.node.Describe(rq.ctx(), []cluster.Partition{p})[0]
	if state.Err != nil {
		return state.Err
	}
	return rq.sendJSON(http.StatusOK, partitionAnswer(p.Index, state))
}

// topicAnswer describes t. A partition that could not be asked does not fail the
// answer, which is how an operator finds it: it has no leader, and a warning names it.
func topicAnswer(t *cluster.Topic, states []cluster.PartitionState, warnings []string) api.Topic {
	answer := api.Topic{
		Name: t.Name, ID: string(t.ID), Partitions: t.Partitions, ReplicationFactor: t.ReplicationFactor,
		Partitioner: string(t.Partitioner), Compact: t.Compact, MaxRecordBytes: int64(t.MaxRecordBytes),
		RetentionTime: forever, RetentionBytes: t.RetentionBytes,
		TombstoneRetention: timeparse.FormatDuration(t.TombstoneRetention),
		DedupeWindow:       timeparse.FormatDuration(t.DedupeWindow),
	}
	if t.RetentionTime != cluster.Forever {
		answer.RetentionTime = timeparse.FormatDuration(t.RetentionTime)
	}
	partitions, depths := make([]api.PartitionState, len(states)), make([]int64, len(states))
	var silent []int
	for i, state := range states {
		partitions[i] = partitionAnswer(i, state)
		depths[i] = partitions[i].MessageCount
		answer.MessageCount += depths[i]
		answer.SizeBytes += state.SizeBytes
		if state.Err != nil {
			silent = append(silent, i)
		}
	}
	answer.PartitionStates = &partitions
	answer.OfflinePartitions, answer.UnderReplicatedPartitions = countUnhealthy(partitions)
	skew := cluster.SkewOf(depths)
	answer.Skew = api.Skew{MaxDepth: skew.MaxDepth, AvgDepth: skew.AvgDepth, Ratio: skew.Ratio, Skewed: skew.Skewed, HotPartition: skew.HotPartition}
	if len(silent) > 0 {
		warnings = append(warnings, fmt.Sprintf("partitions %v did not answer, so their offsets and the topic's totals are not current", silent))
	}
	if len(warnings) > 0 {
		answer.Warnings = &warnings
	}
	return answer
}

// countUnhealthy gives nil for a count of 0, which leaves it out of the answer.
func countUnhealthy(partitions []api.PartitionState) (offline, underReplicated *int) {
	for _, p := range partitions {
		switch {
		case p.Leader == nil:
			offline = new(orZero(offline) + 1)
		case len(p.InSync) < len(p.Replicas):
			underReplicated = new(orZero(underReplicated) + 1)
		}
	}
	return offline, underReplicated
}

func partitionAnswer(index int, state cluster.PartitionState) api.PartitionState {
	answer := api.PartitionState{
		Partition: index, LogStartOffset: int64(state.Start), LogEndOffset: int64(state.End),
		MessageCount: int64(state.End - state.Start), SizeBytes: state.SizeBytes,
		Replicas: nodeNumbers(state.Replicas), InSync: nodeNumbers(state.InSync),
	}
	if state.Leader != 0 && state.Err == nil {
		answer.Leader = new(int(state.Leader))
	}
	return answer
}

func nodeNumbers(ids []cluster.NodeID) []int {
	numbers := make([]int, len(ids))
	for i, id := range ids {
		numbers[i] = int(id)
	}
	return numbers
}
