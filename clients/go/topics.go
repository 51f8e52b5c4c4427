package brock

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// CreateTopic creates a topic. It also succeeds, with created false, if the topic exists with the settings given.
func (c *Client) CreateTopic(ctx context.Context, name string, s TopicSettings) (t *Topic, created bool, err error) {
	k := request(api.NewCreateTopicRequest(root, name, api.TopicSettings(s))).naming(name)
	k.read = func(resp *http.Response) error {
		t, created = new(Topic), resp.StatusCode == http.StatusCreated
		return json.NewDecoder(resp.Body).Decode(t)
	}
	if err := c.send(ctx, k); err != nil {
		return nil, false, err
	}
	return t, created, nil
}

// Topic describes a topic and its partitions.
func (c *Client) Topic(ctx context.Context, name string) (*Topic, error) {
	return answer[Topic](ctx, c, request(api.NewGetTopicRequest(root, name)).naming(name))
}

// Topics lists all topics by name, without their partitions' states.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	type topicList struct {
		Topics  []Topic `json:"topics"`
		HasMore bool    `json:"has_more"`
	}
	all := []Topic{}
	var params api.ListTopicsParams
	for {
		page, err := answer[topicList](ctx, c, request(api.NewListTopicsRequest(root, &params)))
		if err != nil {
			return nil, err
		}
		all = append(all, page.Topics...)
		if !page.HasMore || len(page.Topics) == 0 {
			return all, nil
		}
		params.After = &all[len(all)-1].Name
	}
}

// AlterTopic changes the settings that are not nil.
func (c *Client) AlterTopic(ctx context.Context, name string, s TopicSettings) (*Topic, error) {
	return answer[Topic](ctx, c, request(api.NewAlterTopicRequest(root, name, api.TopicSettings(s))).naming(name))
}

// DeleteTopic deletes a topic with its records and commits.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	return c.send(ctx, request(api.NewDeleteTopicRequest(root, name)).naming(name).with(onceOnly))
}

// Partition describes one partition.
func (c *Client) Partition(ctx context.Context, topic string, partition int) (*PartitionState, error) {
	return answer[PartitionState](ctx, c, request(api.NewGetPartitionRequest(root, topic, partition)).naming(topic))
}

// Trim deletes a partition's records below an offset.
func (c *Client) Trim(ctx context.Context, topic string, partition int, before int64) (*PartitionState, error) {
	params := &api.TrimPartitionParams{Before: before}
	return answer[PartitionState](ctx, c, request(api.NewTrimPartitionRequest(root, topic, partition, params)).naming(topic))
}

// EraseKey erases every record that a key has in a topic so far. The client never repeats it, since a repeat would also
// erase what was written in between: after [ErrOutcomeUnknown], call it again if that is what you want.
func (c *Client) EraseKey(ctx context.Context, topic string, key []byte) error {
	if key == nil {
		return clientError(ErrInvalidRequest, nil, "the key is nil; records with no key cannot be erased")
	}
	plain, encoded := keyParameters(new(string(key)))
	params := &api.EraseKeyParams{Key: plain, KeyBase64: encoded}
	return c.send(ctx, request(api.NewEraseKeyRequest(root, topic, params)).naming(topic).with(onceOnly))
}

// Skew explains a topic's uneven partitions from its newest records. A sample of 0 takes the server's default.
func (c *Client) Skew(ctx context.Context, topic string, sample int) (*SkewReport, error) {
	params := &api.GetTopicSkewParams{Sample: optional(sample)}
	return answer[SkewReport](ctx, c, request(api.NewGetTopicSkewRequest(root, topic, params)).naming(topic))
}
