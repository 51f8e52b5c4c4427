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
	// Offsets starts a [Client.FetchTopic] that has no Cursor, as "0:17,1:4". Other partitions start at From.
	Offsets string
	// Until is where the read ends, written as From is. A Cursor remembers it.
	Until string
	// UntilOffset ends a [Client.FetchPartition], and wins over Until. Give it each page's.
	UntilOffset *int64
	// Clock says which time From and Until mean: "record" (the default) for the timestamp, or "stored".
	Clock string
	// Filter must be given with every page.
	Filter Filter

	Limit    int
	MaxBytes int64
	// Wait is how long the server waits for a first record, up to 5 minutes.
	Wait time.Duration
}

// Filter passes the records that meet all its conditions. A filtered read may give an empty page before it has caught up.
type Filter struct {
	// Key, if set, is the only key that passes. It may hold any bytes.
	Key *string
	// Contains is bytes that the stored value must have.
	Contains string
	// Match is JSON that the value must contain, such as {"status":"paid"}.
	Match string
}

// keyParameters returns a key as text or, if it is not UTF-8, in base64. Both are nil for no key.
func keyParameters(key *string) (plain, encoded *string) {
	if key == nil || utf8.ValidString(*key) {
		return key, nil
	}
	return nil, new(base64.StdEncoding.EncodeToString([]byte(*key)))
}

// TopicPage is records of a whole topic.
type TopicPage struct {
	Records  []Record `json:"records"`
	Cursor   string   `json:"cursor"`
	CaughtUp bool     `json:"caught_up"`
	// Unavailable lists the partitions that had no leader and were not read.
	Unavailable []int `json:"unavailable,omitempty"`
	// Scanned counts the records that a Filter was tried on.
	Scanned int64 `json:"scanned,omitempty"`
}

// PartitionPage is records of one partition.
type PartitionPage struct {
	Records        []Record `json:"records"`
	NextOffset     int64    `json:"next_offset"`
	LogStartOffset int64    `json:"log_start_offset"`
	LogEndOffset   int64    `json:"log_end_offset"`
	CaughtUp       bool     `json:"caught_up"`
	// UntilOffset is where the read ends, if it was given an end.
	UntilOffset *int64 `json:"until_offset,omitempty"`
	// Scanned counts the records that a Filter was tried on.
	Scanned int64 `json:"scanned,omitempty"`
}

// FetchTopic reads one page from all of a topic's partitions. A [Follower] calls it in a loop.
func (c *Client) FetchTopic(ctx context.Context, topic string, o FetchOptions) (*TopicPage, error) {
	if o.Offset != nil || o.Last != nil || o.UntilOffset != nil {
		return nil, clientError(ErrInvalidRequest, nil, "Offset, Last and UntilOffset are for FetchPartition; use From, Cursor or Until")
	}
	if o.Cursor != "" {
		o.From = ""
		o.Offsets = ""
	}
	key, keyBase64 := keyParameters(o.Filter.Key)
	k := request(api.NewFetchTopicRequest(root, topic, &api.FetchTopicParams{
		Cursor: optional(o.Cursor), From: optional(o.From), Offsets: optional(o.Offsets),
		Until: optional(o.Until), Clock: optional(o.Clock),
		Key: key, KeyBase64: keyBase64, Contains: optional(o.Filter.Contains), Match: optional(o.Filter.Match),
		Limit: optional(o.Limit), MaxBytes: optional(o.MaxBytes), Wait: durationText(o.Wait),
	}))
	k.wait = o.Wait
	return answer[TopicPage](ctx, c, k.naming(topic))
}

// FetchPartition reads one page from a partition.
func (c *Client) FetchPartition(ctx context.Context, topic string, partition int, o FetchOptions) (*PartitionPage, error) {
	if o.Cursor != "" || o.Offsets != "" {
		return nil, clientError(ErrInvalidRequest, nil, "Cursor and Offsets are for FetchTopic; use From, Offset or Last")
	}
	if o.Offset != nil || o.Last != nil {
		o.From = ""
	}
	if o.UntilOffset != nil {
		o.Until = ""
	}
	key, keyBase64 := keyParameters(o.Filter.Key)
	k := request(api.NewFetchPartitionRequest(root, topic, partition, &api.FetchPartitionParams{
		Offset: o.Offset, Last: o.Last, From: optional(o.From), UntilOffset: o.UntilOffset,
		Until: optional(o.Until), Clock: optional(o.Clock),
		Key: key, KeyBase64: keyBase64, Contains: optional(o.Filter.Contains), Match: optional(o.Filter.Match),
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

// Latest reads a key's newest record in a topic with Compact or IndexKeys. It fails with [ErrRecordNotFound] if the key is absent or deleted.
func (c *Client) Latest(ctx context.Context, topic string, key []byte) (*Record, error) {
	plain, encoded := keyParameters(new(string(key)))
	params := &api.GetLatestRecordParams{Key: plain, KeyBase64: encoded}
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
