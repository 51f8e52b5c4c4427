package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"net/http"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

// Record is a record as JSON. The headers id and source carry those fields of history.Content.
type Record struct {
	Topic     string            `json:"topic,omitempty"`
	Partition int               `json:"partition,omitempty"`
	Offset    int64             `json:"offset,omitempty"`
	Key       string            `json:"key"`
	Value     json.RawMessage   `json:"value,omitempty"`
	Tombstone bool              `json:"tombstone,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
}

func (r Record) content() history.Content {
	digest := fnv.New64a()
	_, _ = digest.Write(r.Value)
	return history.Content{
		ID: r.Headers["id"], Source: r.Headers["source"], Key: r.Key, Digest: digest.Sum64(), Tombstone: r.Tombstone,
	}
}

func (r Record) position() history.Position {
	return history.Position{Partition: history.Partition{Topic: r.Topic, Index: r.Partition}, Offset: r.Offset}
}

func observed(records []Record) []history.Record {
	seen := make([]history.Record, len(records))
	for i, r := range records {
		seen[i] = history.Record{At: r.position(), Content: r.content()}
	}
	return seen
}

// Page is the answer to a produce, a fetch, a poll or a commit: each fills its own fields.
type Page struct {
	Records   []Record `json:"records"`
	Duplicate bool     `json:"duplicate"`
	Next      int64    `json:"next_offset"`
	Start     int64    `json:"log_start_offset"`
	End       int64    `json:"log_end_offset"`
	Cursor    string   `json:"cursor"`
	Offsets   []Record `json:"offsets"`
	Produce   []Page   `json:"produce"`
}

// PartitionState is one entry of a topic's description.
type PartitionState struct {
	End      int64 `json:"log_end_offset"`
	Leader   int   `json:"leader"`
	Replicas []int `json:"replicas"`
	InSync   []int `json:"in_sync"`
}

// Description is the answer to a GET of a topic.
type Description struct {
	Partitions []PartitionState `json:"partition_states"`
}

// RecordsPath is where a partition is read and written.
func RecordsPath(p history.Partition) string {
	return fmt.Sprintf("/v1/topics/%s/partitions/%d/records", p.Topic, p.Index)
}

// CreateTopic creates a topic, or finds that it exists.
func (n Nodes) CreateTopic(ctx context.Context, name string, settings Object) error {
	if settings == nil {
		settings = Object{}
	}
	return n.Insist(ctx, Request{Method: http.MethodPut, Path: "/v1/topics/" + name, Body: settings}, nil)
}

// Describe returns the states of a topic's partitions.
func (n Nodes) Describe(ctx context.Context, topic string) ([]PartitionState, error) {
	var description Description
	err := n.Insist(ctx, Get("/v1/topics/%s", topic), &description)
	return description.Partitions, err
}

// Whole returns nil if every partition of the topics has a leader and that many copies, all in sync.
func (n Nodes) Whole(ctx context.Context, copies int, topics ...string) error {
	for _, topic := range topics {
		states, err := n.Describe(ctx, topic)
		if err != nil {
			return err
		}
		for i, s := range states {
			if s.Leader == 0 || len(s.InSync) != copies || len(s.Replicas) != copies {
				return fmt.Errorf("%s/%d is not whole: %+v", topic, i, s)
			}
		}
	}
	return nil
}

// Remove takes the node at url out of the cluster, and waits up to limit until its replicas have moved.
func (n Nodes) Remove(ctx context.Context, url string, limit time.Duration) error {
	return Eventually(ctx, limit, func() error {
		ids, err := n.IDs(ctx)
		id, listed := ids[url]
		if !listed {
			return err
		}
		answer := Send(ctx, n.Any(), Request{Method: http.MethodDelete, Path: fmt.Sprint("/v1/cluster/nodes/", id)}, nil)
		return errors.Join(fmt.Errorf("%s is still a member", url), answer.Err())
	})
}

// IDs maps the URL of each member of the cluster to its id.
func (n Nodes) IDs(ctx context.Context) (map[string]int, error) {
	var cluster struct {
		Nodes []struct {
			ID  int    `json:"id"`
			URL string `json:"url"`
		} `json:"nodes"`
	}
	err := n.Insist(ctx, Get("/v1/cluster"), &cluster)
	ids := map[string]int{}
	for _, node := range cluster.Nodes {
		ids[node.URL] = node.ID
	}
	return ids, err
}

// ReadLog reads the whole of a partition.
func (n Nodes) ReadLog(ctx context.Context, p history.Partition) (history.Log, error) {
	log := history.Log{Partition: p}
	for query := "from=earliest"; ; {
		var page Page
		if err := n.Insist(ctx, Get("%s?limit=100000&%s", RecordsPath(p), query), &page); err != nil {
			return log, err
		}
		if query == "from=earliest" {
			log.Start = page.Start
		}
		log.Records, log.End = append(log.Records, observed(page.Records)...), page.End
		if page.Next >= page.End {
			return log, nil
		}
		last := query
		if query = fmt.Sprint("offset=", page.Next); query == last {
			return log, fmt.Errorf("reading %s is stuck at %d, short of its end %d", p, page.Next, page.End)
		}
	}
}

// ReadLogs reads the whole of each partition.
func (n Nodes) ReadLogs(ctx context.Context, partitions []history.Partition) ([]history.Log, error) {
	var logs []history.Log
	for _, p := range partitions {
		log, err := n.ReadLog(ctx, p)
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return logs, nil
}
