package brock

import "github.com/brocklog/brock/clients/go/internal/api"

// The shapes that openapi.yaml defines. A pointer field is optional: set one with new(6) or new("7d").
type (
	Topic          = api.Topic
	TopicSettings  = api.TopicSettings
	PartitionState = api.PartitionState
	Skew           = api.Skew
	SkewReport     = api.SkewReport
	PartitionLoad  = api.PartitionLoad
	HotKey         = api.HotKey

	RecordPlace   = api.RecordPlace
	ProduceResult = api.ProduceResult
	IngestParams  = api.IngestParams
	IngestFormat  = api.IngestParamsFormat
	TimestampUnit = api.IngestParamsTimestampUnit
	IngestResult  = api.IngestResult
	IngestedRange = api.IngestedRange

	Group           = api.Group
	GroupMember     = api.GroupMember
	GroupPartition  = api.GroupPartition
	TopicPartition  = api.TopicPartition
	SkippedRange    = api.SkippedRange
	CommittedOffset = api.CommittedOffset
	PollRequest     = api.PollRequest
	CommitRequest   = api.CommitRequest
	ResetRequest    = api.ResetRequest

	TransactionCommit = api.TransactionCommit
	TransactionResult = api.TransactionResult
	TopicPlaces       = api.TopicPlaces

	Token   = api.Token
	Grant   = api.Grant
	Cluster = api.Cluster
	Node    = api.Node
	Problem = api.Problem
)

// optional leaves a zero value out of a request.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
