package server

import (
	"context"
	"fmt"
	"mime"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

// format is a form that fetched records can take.
type format int

const (
	asJSON format = iota
	asLines
	asEvents
)

// accepted returns the format that Accept prefers. JSON serves a client that names none.
func (rq *request) accepted() format {
	best, bestWeight := asJSON, 0.0
	accept := rq.header("Accept")
	if accept == "" || accept == "*/*" || accept == "application/json" {
		return best
	}
	for choice := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(choice)
		weight, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			weight = 1
		}
		switch {
		case weight <= bestWeight:
		case mediaType == "application/json":
			best, bestWeight = asJSON, weight
		case isNDJSON(mediaType):
			best, bestWeight = asLines, weight
		case mediaType == "text/event-stream":
			best, bestWeight = asEvents, weight
		}
	}
	return best
}

// FetchPartition reads one partition.
func (s *Server) FetchPartition(c echo.Context, topic api.TopicName, index api.Partition, params api.FetchPartitionParams) error {
	rq := requestOf(c)
	o, err := parseReadOptions(params.Limit, params.MaxBytes, params.Wait, params.Encoding)
	if err != nil {
		return err
	}
	fetch, err := partitionStart(params)
	if err != nil {
		return err
	}
	if fetch.Partition, err = rq.partition(topic, index); err != nil {
		return err
	}
	format := rq.accepted()
	if format == asEvents {
		return rq.streamPartition(fetch, params.LastEventID, o)
	}

	var got cluster.Fetched
	var slices []cluster.Slice
	err = rq.read(o, func(ctx context.Context, b cluster.Budget, wait time.Duration) ([]cluster.Slice, bool, error) {
		fetch.Budget, fetch.Wait = b, wait
		fetched, err := s.node.Fetch(ctx, fetch)
		if err != nil {
			return nil, false, err
		}
		got, slices = fetched, []cluster.Slice{fetched.Slice}
		fetch = cluster.Fetch{Partition: fetch.Partition, Offset: &got.Next}
		return slices, got.Count > 0, nil
	})
	if err != nil {
		return err
	}
	if format == asLines {
		rq.Response().Header().Set("Brock-Next-Offset", strconv.FormatInt(int64(got.Next), 10))
		rq.Response().Header().Set("Brock-Caught-Up", strconv.FormatBool(got.Next >= got.End))
		return rq.sendLines(slices, o.base64, typeNDJSON)
	}
	return rq.sendRecords(slices, o.base64,
		fmt.Appendf(nil, `{"next_offset":%d,"log_start_offset":%d,"log_end_offset":%d}`+"\n", got.Next, got.Start, got.End))
}

func partitionStart(params api.FetchPartitionParams) (fetch cluster.Fetch, err error) {
	if params.Offset != nil && params.Last != nil || params.From != nil && (params.Offset != nil || params.Last != nil) {
		return fetch, problem.Invalid("give only one of offset, from and last")
	}
	if err := notNegative("offset", params.Offset); err != nil {
		return fetch, err
	}
	if err := notNegative("last", params.Last); err != nil {
		return fetch, err
	}
	fetch.Offset, fetch.Last = (*record.Offset)(params.Offset), params.Last
	fetch.From, err = parsePosition("from", params.From)
	return fetch, err
}

// FetchTopic reads all of a topic's partitions.
func (s *Server) FetchTopic(c echo.Context, topic api.TopicName, params api.FetchTopicParams) error {
	rq := requestOf(c)
	o, err := parseReadOptions(params.Limit, params.MaxBytes, params.Wait, params.Encoding)
	if err != nil {
		return err
	}
	fetch, err := topicStart(params)
	if err != nil {
		return err
	}
	if fetch.Topic, err = rq.topic(topic); err != nil {
		return err
	}
	format := rq.accepted()
	if format == asEvents {
		return rq.streamTopic(fetch, params.LastEventID, o)
	}

	var got cluster.TopicFetched
	err = rq.read(o, func(ctx context.Context, b cluster.Budget, wait time.Duration) ([]cluster.Slice, bool, error) {
		fetch.Budget, fetch.Wait = b, wait
		fetched, err := s.node.FetchTopic(ctx, fetch)
		if err != nil {
			return nil, false, err
		}
		got, fetch.Cursor = fetched, fetched.Cursor
		return got.Slices, hasRecords(got.Slices), nil
	})
	if err != nil {
		return err
	}
	if format == asLines {
		rq.Response().Header().Set("Brock-Cursor", got.Cursor)
		rq.Response().Header().Set("Brock-Caught-Up", strconv.FormatBool(got.CaughtUp))
		return rq.sendLines(got.Slices, o.base64, typeNDJSON)
	}
	return rq.sendRecords(got.Slices, o.base64, marshal(struct {
		Cursor      string `json:"cursor"`
		CaughtUp    bool   `json:"caught_up"`
		Unavailable []int  `json:"unavailable,omitempty"`
	}{got.Cursor, got.CaughtUp, got.Unavailable}))
}

func topicStart(params api.FetchTopicParams) (fetch cluster.TopicFetch, err error) {
	if params.Cursor != nil {
		if params.From != nil {
			return fetch, problem.Invalid("give only one of cursor and from")
		}
		// Reading from the start instead would repeat the whole topic to a script that lost its cursor.
		if fetch.Cursor = *params.Cursor; fetch.Cursor == "" {
			return fetch, problem.Invalid("cursor is empty; give the cursor of an earlier answer, or leave it out to start at the earliest record")
		}
	}
	fetch.From, err = parsePosition("from", params.From)
	return fetch, err
}

func hasRecords(slices []cluster.Slice) bool {
	for i := range slices {
		if slices[i].Count > 0 {
			return true
		}
	}
	return false
}
