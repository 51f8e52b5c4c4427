package server

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/schema"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

const forever = "forever"

// ListTopics lists the topics that the caller may use.
func (s *Server) ListTopics(c echo.Context, params api.ListTopicsParams) error {
	rq := requestOf(c)
	page, err := parsePage(params.Limit, params.After)
	if err != nil {
		return err
	}
	topics, more, err := rq.call.Topics().List(page)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.TopicList{Topics: converted(topics, topicSummary), HasMore: more})
}

// GetTopic describes a topic and its partitions.
func (s *Server) GetTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	topic, err := rq.call.Topics().Describe(name)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, topicAnswer(topic))
}

// CreateTopic creates a topic, or confirms that it exists with the settings given.
func (s *Server) CreateTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	settings, err := rq.readSettings()
	if err != nil {
		return err
	}
	topic, created, err := rq.call.Topics().Create(name, settings)
	if err != nil {
		return err
	}
	if created {
		return rq.sendJSON(http.StatusCreated, topicAnswer(topic))
	}
	return rq.sendJSON(http.StatusOK, topicAnswer(topic))
}

// AlterTopic changes the settings given.
func (s *Server) AlterTopic(c echo.Context, name api.TopicName) error {
	rq := requestOf(c)
	settings, err := rq.readSettings()
	if err != nil {
		return err
	}
	topic, err := rq.call.Topics().Alter(name, settings)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, topicAnswer(topic))
}

// DeleteTopic deletes a topic and all that belongs to it.
func (s *Server) DeleteTopic(c echo.Context, name api.TopicName) error {
	if err := requestOf(c).call.Topics().Delete(name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// GetPartition describes one partition.
func (s *Server) GetPartition(c echo.Context, topic api.TopicName, index api.Partition) error {
	rq := requestOf(c)
	state, err := rq.call.Topics().DescribePartition(topic, index)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, partitionAnswer(index, state))
}

// TrimPartition raises a partition's start.
func (s *Server) TrimPartition(c echo.Context, topic api.TopicName, index api.Partition, params api.TrimPartitionParams) error {
	if err := notNegative("before", &params.Before); err != nil {
		return err
	}
	if err := requestOf(c).call.Topics().Trim(topic, index, record.Offset(params.Before)); err != nil {
		return err
	}
	return s.GetPartition(c, topic, index)
}

// readSettings reads the body of a request that creates or alters a topic.
func (rq *request) readSettings() (patch meta.SettingsPatch, err error) {
	var given api.TopicSettings
	if err := rq.decode(&given); err != nil {
		return patch, err
	}
	patch = meta.SettingsPatch{
		Partitions:        given.Partitions,
		ReplicationFactor: given.ReplicationFactor,
		Partitioner:       (*record.Partitioner)(given.Partitioner),
		Compact:           given.Compact,
		IndexKeys:         given.IndexKeys,
		RetentionBytes:    given.RetentionBytes,
	}
	if given.MaxRecordBytes != nil {
		patch.MaxRecordBytes = new(int(min(max(*given.MaxRecordBytes, math.MinInt), math.MaxInt)))
	}
	if given.Schema != nil {
		text, err := schema.Prepare(*given.Schema)
		if err != nil {
			return patch, err
		}
		patch.Schema = &text
	}
	patch.RetentionTime, err = retentionSetting(given.RetentionTime)
	if err != nil {
		return patch, err
	}
	patch.TombstoneRetention, err = durationSetting("tombstone_retention", given.TombstoneRetention)
	if err != nil {
		return patch, err
	}
	patch.DedupeWindow, err = durationSetting("dedupe_window", given.DedupeWindow)
	return patch, err
}

func retentionSetting(text *string) (*time.Duration, error) {
	if orZero(text) == forever {
		return new(meta.Forever), nil
	}
	d, err := durationSetting("retention_time", text)
	if err != nil {
		return nil, problem.Invalid("%v; or use %q", err, forever)
	}
	return d, nil
}

func durationSetting(name string, text *string) (*time.Duration, error) {
	if text == nil {
		return nil, nil
	}
	d, err := parseDuration(name, text)
	return &d, err
}

// topicAnswer is topicSummary with the state of each partition.
func topicAnswer(t broker.TopicState) api.Topic {
	partitions := make([]api.PartitionState, len(t.States))
	for i, state := range t.States {
		partitions[i] = partitionAnswer(i, state)
	}
	answer := topicSummary(t)
	answer.PartitionStates = &partitions
	return answer
}

// topicSummary describes t. A partition that could not be asked does not fail the
// answer, which is how an operator finds it: it has no leader, and a warning names it.
func topicSummary(t broker.TopicState) api.Topic {
	skew := t.Skew()
	answer := api.Topic{
		Name:               t.Name,
		ID:                 string(t.ID),
		Partitions:         t.Partitions,
		ReplicationFactor:  t.ReplicationFactor,
		Partitioner:        string(t.Partitioner),
		Compact:            t.Compact,
		IndexKeys:          t.IndexKeys,
		MaxRecordBytes:     int64(t.MaxRecordBytes),
		RetentionTime:      forever,
		RetentionBytes:     t.RetentionBytes,
		TombstoneRetention: timeparse.FormatDuration(t.TombstoneRetention),
		DedupeWindow:       timeparse.FormatDuration(t.DedupeWindow),
		Skew:               api.Skew{MaxDepth: skew.MaxDepth, AvgDepth: skew.AvgDepth, Ratio: skew.Ratio, Skewed: skew.Skewed, HotPartition: skew.HotPartition},
	}
	if t.RetentionTime != meta.Forever {
		answer.RetentionTime = timeparse.FormatDuration(t.RetentionTime)
	}
	if t.Schema != "" {
		answer.Schema = new(json.RawMessage(t.Schema))
	}
	var silent []int
	short := 0
	for i, state := range t.States {
		answer.MessageCount += int64(state.End - state.Start)
		answer.SizeBytes += state.SizeBytes
		if state.Err != nil {
			silent = append(silent, i)
		} else if len(state.InSync) < len(state.Replicas) {
			short++
		}
	}
	if len(silent) > 0 {
		answer.OfflinePartitions = new(len(silent))
	}
	if short > 0 {
		answer.UnderReplicatedPartitions = &short
	}
	warnings := t.Warnings
	if len(silent) > 0 {
		warnings = append(warnings, fmt.Sprintf("partitions %v did not answer, so their offsets and the topic's totals are not current", silent))
	}
	if len(warnings) > 0 {
		answer.Warnings = &warnings
	}
	return answer
}

func partitionAnswer(index int, state broker.PartitionState) api.PartitionState {
	answer := api.PartitionState{
		Partition:      index,
		LogStartOffset: int64(state.Start),
		LogEndOffset:   int64(state.End),
		MessageCount:   int64(state.End - state.Start),
		SizeBytes:      state.SizeBytes,
		Replicas:       converted(state.Replicas, nodeNumber),
		InSync:         converted(state.InSync, nodeNumber),
	}
	if state.Leader != 0 && state.Err == nil {
		answer.Leader = new(nodeNumber(state.Leader))
	}
	return answer
}

func nodeNumber(id meta.NodeID) int { return int(id) }
