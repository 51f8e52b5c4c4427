package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
)

// groupErrors words the catalogue's codes for a request about a group.
var groupErrors = map[problem.Code]*kerr.Error{
	problem.InvalidRequest:    kerr.InvalidRequest,
	problem.Unauthenticated:   kerr.GroupAuthorizationFailed,
	problem.Forbidden:         kerr.GroupAuthorizationFailed,
	problem.GroupNotFound:     kerr.GroupIDNotFound,
	problem.GroupActive:       kerr.NonEmptyGroup,
	problem.TopicNotFound:     kerr.UnknownTopicOrPartition,
	problem.PartitionNotFound: kerr.UnknownTopicOrPartition,
	problem.TooLarge:          kerr.InvalidCommitOffsetSize,
}

// groupCodeOf returns Kafka's code for an error about a group, and 0 for nil.
func (r *request) groupCodeOf(err error) int16 {
	if err == nil {
		return 0
	}
	if refusal, ok := errors.AsType[broker.GroupRefusal](err); ok {
		return int16(refusal)
	}
	if refusal, ok := errors.AsType[broker.TransactionRefusal](err); ok {
		return int16(refusal)
	}
	code := problem.From(err).Code
	if worded, ok := groupErrors[code]; ok {
		return worded.Code
	}
	// Most of these answers have no room for a sentence.
	r.conn.server.log.Debug("a Kafka group request failed", "request", r.api.key.Name(), "reason", err)
	if code.Retriable() || r.conn.ctx.Err() != nil {
		// Every client takes this, in every request, to mean that it should find the coordinator and try again.
		return kerr.CoordinatorNotAvailable.Code
	}
	return kerr.UnknownServerError.Code
}

// groupCodeAt returns the code for one item of a request: the whole request's, or else its own.
func (r *request) groupCodeAt(whole error, each []error, index int) int16 {
	if whole != nil {
		return r.groupCodeOf(whole)
	}
	return r.groupCodeOf(each[index])
}

// textOf takes null as "".
func textOf(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}

// nullIfEmpty is the reverse of textOf.
func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
