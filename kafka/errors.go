package kafka

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brocklog/brock/internal/problem"
)

// maxErrorBytes keeps an error's message, which may quote the request, within what every version can carry.
const maxErrorBytes = 1 << 10

// topicErrors words the catalogue's codes for a request about topics or records.
var topicErrors = map[problem.Code]*kerr.Error{
	problem.InvalidRequest:    kerr.InvalidRequest,
	problem.Unauthenticated:   kerr.TopicAuthorizationFailed,
	problem.Forbidden:         kerr.TopicAuthorizationFailed,
	problem.TopicNotFound:     kerr.UnknownTopicOrPartition,
	problem.PartitionNotFound: kerr.UnknownTopicOrPartition,
	problem.TopicExists:       kerr.TopicAlreadyExists,
	problem.OffsetExpired:     kerr.OffsetOutOfRange,
	problem.OffsetOutOfRange:  kerr.OffsetOutOfRange,
	problem.TooLarge:          kerr.MessageTooLarge,
	problem.SchemaViolation:   kerr.InvalidRecord,
	problem.DataCorrupt:       kerr.KafkaStorageError,
	problem.DiskFull:          kerr.KafkaStorageError,
	problem.OutcomeUnknown:    kerr.RequestTimedOut,
	// These two promise that nothing was stored, and every client tries again.
	problem.Unavailable: kerr.NotLeaderForPartition,
	problem.Overloaded:  kerr.NotLeaderForPartition,
}

// refusal is an error for which Kafka has a code of its own.
type refusal struct {
	code   *kerr.Error
	detail string
}

func (r *refusal) Error() string { return r.detail }
func (r *refusal) Unwrap() error { return r.code }

func refuse(code *kerr.Error, format string, args ...any) error {
	return &refusal{code, fmt.Sprintf(format, args...)}
}

// codeOf returns Kafka's code for an error about a topic or its records, and 0 for nil.
func codeOf(err error) int16 {
	if err == nil {
		return 0
	}
	if own, ok := errors.AsType[*kerr.Error](err); ok {
		return own.Code
	}
	if worded, ok := topicErrors[problem.From(err).Code]; ok {
		return worded.Code
	}
	return kerr.UnknownServerError.Code
}

// messageOf returns an error's sentence, and nil for nil.
func messageOf(err error) *string {
	if err == nil {
		return nil
	}
	text := err.Error()
	return new(strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], ""))
}
