package server

import (
	"fmt"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

// FetchPartition reads one partition.
func (s *Server) FetchPartition(c echo.Context, topic api.TopicName, index api.Partition, params api.FetchPartitionParams) error {
	rq := requestOf(c)
	o, err := rq.readOptions(params.Limit, params.MaxBytes, params.Wait, (*string)(params.Encoding))
	if err != nil {
		return err
	}
	start, err := partitionStart(index, params)
	if err != nil {
		return err
	}
	reader, err := rq.call.Reader(topic)
	if err != nil {
		return err
	}
	format := rq.accepted()
	if format == asEvents {
		return rq.streamPartition(reader, start, orZero(params.LastEventID), o)
	}

	got, err := reader.Fetch(start, o.limits)
	if err != nil {
		return err
	}
	slices := []broker.Slice{got.Slice}
	if format == asLines {
		rq.Response().Header().Set("Brock-Next-Offset", strconv.FormatInt(int64(got.Next), 10))
		rq.Response().Header().Set("Brock-Caught-Up", strconv.FormatBool(got.Next >= got.End))
		return rq.sendLines(slices, o.base64, typeNDJSON)
	}
	rest := fmt.Appendf(nil, `{"next_offset":%d,"log_start_offset":%d,"log_end_offset":%d,"caught_up":%t}`+"\n", got.Next, got.Start, got.End, got.Next >= got.End)
	return rq.sendRecords(slices, o.base64, rest)
}

func partitionStart(index int, params api.FetchPartitionParams) (broker.PartitionStart, error) {
	start := broker.PartitionStart{Partition: index, Offset: (*record.Offset)(params.Offset), Last: params.Last}
	starts := 0
	for _, given := range []bool{params.Offset != nil, params.Last != nil, params.From != nil} {
		if given {
			starts++
		}
	}
	if starts > 1 {
		return start, problem.Invalid("give only one of offset, from and last")
	}
	if err := notNegative("offset", params.Offset); err != nil {
		return start, err
	}
	if err := notNegative("last", params.Last); err != nil {
		return start, err
	}
	var err error
	start.From, err = parsePosition("from", params.From)
	return start, err
}

// FetchTopic reads all of a topic's partitions.
func (s *Server) FetchTopic(c echo.Context, topic api.TopicName, params api.FetchTopicParams) error {
	rq := requestOf(c)
	o, err := rq.readOptions(params.Limit, params.MaxBytes, params.Wait, (*string)(params.Encoding))
	if err != nil {
		return err
	}
	start, err := topicStart(params)
	if err != nil {
		return err
	}
	reader, err := rq.call.Reader(topic)
	if err != nil {
		return err
	}
	format := rq.accepted()
	if format == asEvents {
		return rq.streamTopic(reader, start, orZero(params.LastEventID), o)
	}

	got, err := reader.FetchTopic(start, o.limits)
	if err != nil {
		return err
	}
	if format == asLines {
		rq.Response().Header().Set("Brock-Cursor", got.Cursor)
		rq.Response().Header().Set("Brock-Caught-Up", strconv.FormatBool(got.CaughtUp))
		return rq.sendLines(got.Slices, o.base64, typeNDJSON)
	}
	rest := marshal(struct {
		Cursor      string `json:"cursor"`
		CaughtUp    bool   `json:"caught_up"`
		Unavailable []int  `json:"unavailable,omitempty"`
	}{got.Cursor, got.CaughtUp, got.Unavailable})
	return rq.sendRecords(got.Slices, o.base64, rest)
}

func topicStart(params api.FetchTopicParams) (broker.TopicStart, error) {
	switch {
	case params.Cursor == nil:
		from, err := parsePosition("from", params.From)
		return broker.TopicStart{From: from}, err
	case params.From != nil:
		return broker.TopicStart{}, problem.Invalid("give only one of cursor and from")
	case *params.Cursor == "":
		// Reading from the start instead would repeat the whole topic to a script that lost its cursor.
		return broker.TopicStart{}, problem.Invalid("cursor is empty; give the cursor of an earlier answer, or leave it out to start at the earliest record")
	}
	return broker.TopicStart{Cursor: *params.Cursor}, nil
}
