package connect

import (
	"context"
	"errors"

	brock "github.com/brocklog/brock/clients/go"
)

// LargestRecordBytes is the highest max_record_bytes that a topic can have.
const LargestRecordBytes = 8 << 20

// EnsureTopic describes a topic, which it first creates with these settings if there is none.
// A topic that exists keeps its own settings, and needs no right to manage it.
func EnsureTopic(ctx context.Context, client *brock.Client, name string, settings brock.TopicSettings) (*brock.Topic, error) {
	topic, err := client.Topic(ctx, name)
	if !errors.Is(err, brock.ErrTopicNotFound) {
		return topic, err
	}
	_, _, err = client.CreateTopic(ctx, name, settings)
	if err != nil && !errors.Is(err, brock.ErrTopicExists) {
		return nil, err
	}
	return client.Topic(ctx, name)
}
