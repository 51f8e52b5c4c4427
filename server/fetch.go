package server

import (
	"cmp"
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
		if got.UntilOffset != nil {
			rq.Response().Header().Set("Brock-Until-Offset", strconv.FormatInt(int64(*got.UntilOffset), 10))
		}
		rq.setProgress(got.Progress, start.Filter)
		return rq.sendLines(slices, o.base64, typeNDJSON)
	}
	rest := fmt.Appendf(nil, `{"next_offset":%d,"log_start_offset":%d,"log_end_offset":%d,"caught_up":%t`, got.Next, got.Start, got.End, got.CaughtUp)
	if got.UntilOffset != nil {
		rest = fmt.Appendf(rest, `,"until_offset":%d`, *got.UntilOffset)
	}
	if !start.Filter.IsZero() {
		rest = fmt.Appendf(rest, `,"scanned":%d`, got.Scanned)
	}
	return rq.sendRecords(slices, o.base64, append(rest, "}\n"...))
}

// setProgress sets the headers that an NDJSON answer of either route has.
func (rq *request) setProgress(progress broker.ReadProgress, f broker.Filter) {
	rq.Response().Header().Set("Brock-Caught-Up", strconv.FormatBool(progress.CaughtUp))
	if !f.IsZero() {
		rq.Response().Header().Set("Brock-Scanned", strconv.FormatInt(progress.Scanned, 10))
	}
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
	if params.Until != nil && params.UntilOffset != nil {
		return start, problem.Invalid("give only one of until and until_offset")
	}
	if err := notNegative("until_offset", params.UntilOffset); err != nil {
		return start, err
	}
	start.UntilOffset = (*record.Offset)(params.UntilOffset)
	var badFrom, badUntil, badFilter error
	start.From, badFrom = parseClockedPosition("from", params.From, params.Clock)
	start.Until, badUntil = parseUntil(params.Until, params.Clock)
	start.Filter, badFilter = parseFilter(params.Key, params.KeyBase64, params.Contains, params.Match)
	return start, cmp.Or(badFrom, badUntil, badFilter)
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
		rq.setProgress(got.Progress, start.Filter)
		return rq.sendLines(got.Slices, o.base64, typeNDJSON)
	}
	var scanned *int64
	if !start.Filter.IsZero() {
		scanned = &got.Scanned
	}
	rest := marshal(struct {
		Cursor      string `json:"cursor"`
		CaughtUp    bool   `json:"caught_up"`
		Scanned     *int64 `json:"scanned,omitempty"`
		Unavailable []int  `json:"unavailable,omitempty"`
	}{got.Cursor, got.CaughtUp, scanned, got.Unavailable})
	return rq.sendRecords(got.Slices, o.base64, rest)
}

func topicStart(params api.FetchTopicParams) (start broker.TopicStart, err error) {
	switch {
	case params.Cursor == nil:
	case params.From != nil:
		return start, problem.Invalid("give only one of cursor and from")
	case params.Offsets != nil:
		return start, problem.Invalid("give only one of cursor and offsets")
	case *params.Cursor == "":
		// Reading from the start instead would repeat the whole topic to a script that lost its cursor.
		return start, problem.Invalid("cursor is empty; give the cursor of an earlier answer, or leave it out to start at the earliest record")
	}
	start.Cursor = orZero(params.Cursor)
	var badOffsets, badFrom, badUntil, badFilter error
	start.Offsets, badOffsets = parseOffsets(orZero(params.Offsets))
	start.From, badFrom = parseClockedPosition("from", params.From, params.Clock)
	start.Until, badUntil = parseUntil(params.Until, params.Clock)
	start.Filter, badFilter = parseFilter(params.Key, params.KeyBase64, params.Contains, params.Match)
	return start, cmp.Or(badOffsets, badFrom, badUntil, badFilter)
}
