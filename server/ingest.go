package server

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

const formatChoices = "set Content-Type to application/json, application/x-ndjson, text/csv, text/tab-separated-values, " +
	"text/plain or application/octet-stream, or pass format=json, ndjson, csv, tsv, lines, form or raw"

var archiveType = regexp.MustCompile(`^application/(x-)?(g?zip|g?tar|zstd|7z|(tar-)?compressed)`)

// Ingest stores plain data: a webhook's body, or a file.
func (s *Server) Ingest(c echo.Context, topic api.TopicName, params api.IngestParams) error {
	rq := requestOf(c)
	mediaType := ingest.ParseMediaType(rq.header("Content-Type"))
	opts, assumedJSON, err := rq.ingestOptions(params, mediaType)
	if err != nil {
		return err
	}
	headers, headerWarnings, err := rq.keptHeaders(orZero(params.KeepHeaders))
	if err != nil {
		return err
	}
	key, err := rq.ingestIdempotencyKey(params)
	if err != nil {
		return err
	}
	body, err := rq.body()
	if err != nil {
		return err
	}
	idempotency, err := rq.idempotency(key, body)
	if err != nil {
		return err
	}
	if opts.Charset == "" {
		opts.Charset = mediaType.CharsetFor(body, opts.Format)
	}

	data := ingested{rq: rq, headers: headers}
	err = data.parse(body, opts)
	if err == nil && len(data.records) == 0 && !orZero(params.AllowEmpty) {
		err = problem.Invalid("the body has no records; pass allow_empty=true if that is fine")
	}
	if err != nil {
		return explainIngest(err, body, opts.Format, assumedJSON)
	}
	if data.deliveryID != "" {
		idempotency = deliveryIdempotency(data.deliveryID, data.records[0].Key)
	}
	producer, err := rq.call.Producer(topic)
	if err != nil {
		return err
	}
	if err := data.assign(producer.Topic(), params.Partition); err != nil {
		return err
	}
	var produced broker.Produced
	if len(data.records) > 0 {
		produced, err = producer.Produce(broker.Produce{Records: data.records, Name: data.name, Idempotency: idempotency})
		if err != nil {
			return err
		}
	}
	rq.releaseBody()
	return rq.sendJSON(http.StatusOK, api.IngestResult{
		Count: int64(len(produced.Records)), Partitions: offsetRanges(produced.Records),
		Duplicate: produced.Duplicate, Warnings: append(data.warnings, headerWarnings...),
	})
}

// ingestOptions reads the parameters. assumedJSON says that the request named no format.
func (rq *request) ingestOptions(params api.IngestParams, mediaType ingest.MediaType) (o ingest.Options, assumedJSON bool, err error) {
	o = ingest.Options{
		Format:           cmp.Or(ingest.Format(orZero(params.Format)), mediaType.Format),
		FormatImplied:    orZero(params.Format) == "",
		KeepArray:        params.Split != nil && !*params.Split,
		Key:              params.Key,
		KeyField:         orZero(params.KeyField),
		KeyFallback:      orZero(params.KeyFallback),
		KeyOptional:      orZero(params.KeyOptional),
		IdempotencyField: orZero(params.IdempotencyField),
		TimestampField:   orZero(params.TimestampField),
		TimestampUnit:    string(orZero(params.TimestampUnit)),
		Timezone:         orZero(params.Timezone),
		DateOrder:        orZero(params.DateOrder),
		Charset:          orZero(params.Charset),
		InvalidText:      orZero(params.InvalidText),
		Delimiter:        orZero(params.Delimiter),
		SkipRows:         params.SkipRows,
		Columns:          orZero(params.Columns),
	}
	isTable := o.Format == ingest.CSV || o.Format == ingest.TSV
	if isTable && mediaType.NoHeader && o.Columns == "" {
		return o, false, problem.Invalid("Content-Type says header=absent, so nothing names the columns; name them with columns, as in columns=id,total")
	}
	if o.Format == "" {
		name := rq.mediaType()
		if archiveType.MatchString(name) {
			return o, false, problem.New(problem.UnsupportedMediaType, "Content-Type %.100q is an archive or a compressed file; unpack it, and send each file "+
				"with its own type. One file that is only compressed can go as it is, with its own type and Content-Encoding: gzip or zstd", name)
		}
		if !isJSON(name) {
			return o, false, problem.New(problem.UnsupportedMediaType, "Content-Type %.100q names no format; %s", name, formatChoices)
		}
		o.Format, assumedJSON = ingest.JSON, true
	}
	return o, assumedJSON, nil
}

// explainIngest adds to a parser's error what only the request can tell.
func explainIngest(err error, body []byte, format ingest.Format, assumedJSON bool) error {
	lineBased := format == ingest.CSV || format == ingest.TSV || format == ingest.NDJSON
	switch {
	case assumedJSON && errors.Is(err, ingest.ErrNotJSON):
		return problem.New(problem.UnsupportedMediaType, "the request names no format, and its body is not JSON (%v); %s", err, formatChoices)
	case lineBased && len(body) > 0 && !bytes.ContainsAny(body, "\r\n") && problem.Is(err, problem.InvalidRequest):
		return problem.Invalid("%v. The body is a single line: `curl -d @FILE` strips line ends, and `curl --data-binary @FILE` does not", err)
	}
	return err
}

// offsetRanges sums up places. A partition's share of a request lies at adjacent offsets.
func offsetRanges(places []broker.Placed) []api.IngestedRange {
	byPartition := map[int]*api.IngestedRange{}
	for _, place := range places {
		r := byPartition[place.Partition]
		if r == nil {
			r = &api.IngestedRange{Partition: place.Partition, FirstOffset: int64(place.Offset)}
			byPartition[place.Partition] = r
		}
		r.LastOffset = int64(place.Offset)
	}
	ranges := []api.IngestedRange{}
	for _, partition := range slices.Sorted(maps.Keys(byPartition)) {
		ranges = append(ranges, *byPartition[partition])
	}
	return ranges
}
