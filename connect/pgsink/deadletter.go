package pgsink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
)

// deadLetter stores a copy of a record before the sink's offsets pass it. After a crash in between, the idempotency key prevents a second copy.
func (s *session) deadLetter(ctx context.Context, r *brock.Record, rejection error) error {
	letter := r.Input()
	reason := strings.ToValidUTF8(fmt.Sprintf("%.1000s", rejection.Error()), "\ufffd")
	letter.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h brock.Header) bool { return h.Name == errorHeader || h.Name == sourceHeader })
	letter.Headers = append(letter.Headers, brock.Header{Name: errorHeader, Value: reason}, brock.Header{Name: sourceHeader, Value: placeOf(r)})
	if r.HeaderList != nil {
		replaced := func(h brock.ListedHeader) bool {
			return string(h.Name) == errorHeader || string(h.Name) == sourceHeader
		}
		letter.HeaderList = append(slices.DeleteFunc(slices.Clone(r.HeaderList), replaced),
			brock.ListedHeader{Name: []byte(errorHeader), Value: []byte(reason)}, brock.ListedHeader{Name: []byte(sourceHeader), Value: []byte(placeOf(r))})
	}
	options := brock.ProduceOptions{IdempotencyKey: fmt.Sprintf("%s/%s/%d/%d", s.job.Name, s.feed.Place().TopicID, r.Partition, r.Offset)}

	_, err := s.job.Client.ProduceWith(ctx, s.DeadLetterTopic, []brock.RecordInput{letter}, options)
	// A conflict is this record again, with another reason.
	if err != nil && !errors.Is(err, brock.ErrIdempotencyConflict) {
		return fmt.Errorf("send record %s to topic %s: %w", placeOf(r), s.DeadLetterTopic, err)
	}
	s.job.Note("warning: record %s went to topic %s: %s", placeOf(r), s.DeadLetterTopic, reason)
	return nil
}

// The headers that a dead letter gains.
const (
	errorHeader  = "brock-error"
	sourceHeader = "brock-source"
)

func (s *session) ensureDeadLetterTopic(ctx context.Context) error {
	if s.DeadLetterTopic == "" {
		return nil
	}
	_, err := connect.EnsureTopic(ctx, s.job.Client, s.DeadLetterTopic, brock.TopicSettings{
		RetentionTime:  new("forever"),
		DedupeWindow:   new("30d"),
		MaxRecordBytes: new(int64(connect.LargestRecordBytes)),
	})
	return err
}
