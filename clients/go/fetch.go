package brock

import (
	"context"
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// FetchOptions says where a read starts and how much it takes. Zero fields take the server's defaults.
type FetchOptions struct {
	// From is "earliest" (the default), "latest", an RFC 3339 time, or a negative duration such as "-15m".
	From string
	// Cursor continues a [Client.FetchTopic], and wins over From.
	Cursor string
	// Offset or Last starts a [Client.FetchPartition], and wins over From.
	Offset, Last *int64

	Limit    int
	MaxBytes int64
	// Wait is how long the server waits for a first record, up to 5 minutes.
	Wait time.Duration
}

// TopicPage is records of a whole topic.
type TopicPage struct {
	Records  []Record `json:"records"`
	Cursor   string   `json:"cursor"`
	CaughtUp bool     `json:"caught_up"`
	// Unavailable lists the partitions that had no leader and were not read.
	Unavailable []int `json:"unavailable,omitempty"`
}

// PartitionPage is records of one partition.
type PartitionPage struct {
	Records        []Record `json:"records"`
	NextOffset     int64    `json:"next_offset"`
	LogStartOffset int64    `json:"log_start_offset"`
	LogEndOffset   int64    `json:"log_end_offset"`
}

// FetchTopic reads one page from all of a topic's partitions. A [Follower] calls it in a loop.
func (c *Client) FetchTopic(ctx context.Context, topic string, o FetchOptions) (*TopicPage, error) {
	if o.Offset != nil || o.Last != nil {
		return nil, clientError(ErrInvalidRequest, nil, "Offset and Last are for FetchPartition; use From or Cursor")
	}
	if o.Cursor != "" {
		o.From = ""
	}
	k := request(api.NewFetchTopicRequest(root, topic, &api.FetchTopicParams{
		Cursor: optional(o.Cursor), From: optional(o.From),
		Limit: optional(o.Limit), MaxBytes: optional(o.MaxBytes), Wait: durationText(o.Wait),
	}))
	k.wait = o.Wait
	return answer[TopicPage](ctx, c, k.naming(topic))
}

// FetchPartition reads one page from a partition.
func (c *Client) FetchPartition(ctx context.Context, topic string, partition int, o FetchOptions) (*PartitionPage, error) {
	if o.Cursor != "" {
		return nil, clientError(ErrInvalidRequest, nil, "Cursor is for FetchTopic; use From, Offset or Last")
	}
	if o.Offset != nil || o.Last != nil {
		o.From = ""
	}
	k := request(api.NewFetchPartitionRequest(root, topic, partition, &api.FetchPartitionParams{
		Offset: o.Offset, Last: o.Last, From: optional(o.From),
		Limit: optional(o.Limit), MaxBytes: optional(o.MaxBytes), Wait: durationText(o.Wait),
	}))
	k.wait = o.Wait
	return answer[PartitionPage](ctx, c, k.naming(topic))
}

// Record reads the record at an offset.
func (c *Client) Record(ctx context.Context, topic string, partition int, offset int64) (*Record, error) {
	return answer[Record](ctx, c, request(api.NewGetRecordRequest(root, topic, partition, offset, nil)).naming(topic))
}

// Value reads the value at an offset: its JSON text, or its bytes.
func (c *Client) Value(ctx context.Context, topic string, partition int, offset int64) ([]byte, error) {
	return c.answerBytes(ctx, request(api.NewGetRecordValueRequest(root, topic, partition, offset)).naming(topic))
}

// Latest reads a key's newest record in a compacted topic. It fails with [ErrRecordNotFound] if the key is absent or deleted.
func (c *Client) Latest(ctx context.Context, topic string, key []byte) (*Record, error) {
	params := &api.GetLatestRecordParams{Key: new(string(key))}
	if !utf8.Valid(key) {
		params = &api.GetLatestRecordParams{KeyBase64: new(base64.StdEncoding.EncodeToString(key))}
	}
	return answer[Record](ctx, c, request(api.NewGetLatestRecordRequest(root, topic, params)).naming(topic))
}

// durationText is d as the API reads it, or nil to take the default.
func durationText(d time.Duration) *string {
	if d <= 0 {
		return nil
	}
	return new(strconv.FormatInt(d.Milliseconds(), 10) + "ms")
}

// optional leaves a zero value out of a request.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
