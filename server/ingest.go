package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"unsafe"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

const formatChoices = "set Content-Type to application/json, application/x-ndjson, text/csv, text/tab-separated-values, " +
	"text/plain or application/octet-stream, or pass format=json, ndjson, csv, tsv, lines or raw"

// Ingest stores plain data: a webhook's body, or a file.
func (s *Server) Ingest(c echo.Context, topic api.TopicName, params api.IngestParams) error {
	rq := requestOf(c)
	opts, assumedJSON, err := rq.ingestOptions(params)
	if err != nil {
		return err
	}
	headers, err := rq.keptHeaders(valueOf(params.KeepHeaders))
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

	data := ingested{rq: rq, headers: headers}
	if err = data.parse(body, opts); err == nil && len(data.records) == 0 && !valueOf(params.AllowEmpty) {
		err = problem.Invalid("the body has no records; pass allow_empty=true if that is fine")
	}
	if err != nil {
		return explainIngest(err, body, opts.Format, assumedJSON)
	}
	t, err := rq.topicToProduce(topic)
	if err != nil {
		return err
	}
	if err := data.aim(t, params.Partition); err != nil {
		return err
	}
	var produced cluster.Produced
	if len(data.records) > 0 {
		if produced, err = rq.store(cluster.Produce{Topic: t, Records: data.records, Idempotency: idempotency}); err != nil {
			return err
		}
	}
	rq.releaseBody()
	return rq.sendJSON(http.StatusOK, api.IngestResult{
		Count: int64(len(produced.Records)), Partitions: offsetRanges(produced.Records),
		Duplicate: produced.Duplicate, Warnings: data.warnings,
	})
}

// valueOf returns an optional parameter, or the zero value.
func valueOf[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}

// ingestOptions reads the parameters. assumedJSON says that the request named no format.
func (rq *request) ingestOptions(params api.IngestParams) (o ingest.Options, assumedJSON bool, err error) {
	typed, charset := ingest.FormatOfMediaType(rq.header("Content-Type"))
	o = ingest.Options{
		Format:    cmp.Or(ingest.Format(valueOf(params.Format)), typed),
		KeepArray: params.Split != nil && !*params.Split,
		Key:       params.Key, KeyField: valueOf(params.KeyField),
		TimestampField: valueOf(params.TimestampField), TimestampUnit: string(valueOf(params.TimestampUnit)),
		Timezone: valueOf(params.Timezone), DateOrder: valueOf(params.DateOrder),
		Charset: valueOf(params.Charset), Delimiter: valueOf(params.Delimiter),
		SkipRows: params.SkipRows, Columns: valueOf(params.Columns),
	}
	if o.Format == "" {
		if mediaType := rq.mediaType(); !isJSON(mediaType) {
			return o, false, problem.New(problem.UnsupportedMediaType, "Content-Type %.100q names no format; %s", mediaType, formatChoices)
		}
		o.Format, assumedJSON = ingest.JSON, true
	}
	if o.Format != ingest.Raw {
		o.Charset = cmp.Or(o.Charset, charset)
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

// ingested is the records of one body. It charges their memory to the request as they grow.
type ingested struct {
	rq      *request
	headers []record.Header

	records  []record.Input
	lines    []int
	warnings []string
	arena    []byte // has room for the next keys and values
}

func (d *ingested) parse(body []byte, opts ingest.Options) error {
	reader, err := ingest.NewReader(bytes.NewReader(body), opts)
	if err != nil {
		return err
	}
	for total := 0; ; {
		in, err := reader.Next()
		if errors.Is(err, io.EOF) {
			d.warnings = reader.Warnings()
			return nil
		} else if err != nil {
			return err
		}
		in.Headers = d.headers
		// A table's column names are repeated in each record, so a small body can pass these limits.
		if total += in.Size(); total > record.MaxRequestBytes || len(d.records) == record.MaxRequestRecords {
			return problem.New(problem.TooLarge,
				"line %d: one request may store %d records and %d MiB; split the data, or load it with `brock produce`, which takes any size",
				reader.Line(), record.MaxRequestRecords, record.MaxRequestBytes>>20)
		}
		if err := d.add(in, reader.Line()); err != nil {
			return err
		}
	}
}

func (d *ingested) add(in record.Input, line int) error {
	if len(d.records) == cap(d.records) {
		more := min(max(len(d.records), 8), record.MaxRequestRecords-len(d.records))
		if err := d.rq.reserve(int64(more) * int64(unsafe.Sizeof(in)+unsafe.Sizeof(line))); err != nil {
			return err
		}
		d.records = append(make([]record.Input, 0, len(d.records)+more), d.records...)
	}
	if need := len(in.Key) + len(in.Value); need > cap(d.arena)-len(d.arena) {
		const maxChunkBytes = 1 << 20
		size := max(need, min(2*cap(d.arena), maxChunkBytes))
		if err := d.rq.reserve(int64(size)); err != nil {
			return err
		}
		d.arena = make([]byte, 0, size)
	}
	in.Key, in.Value = d.keep(in.Key), d.keep(in.Value)
	d.records, d.lines = append(d.records, in), append(d.lines, line)
	return nil
}

func (d *ingested) keep(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	d.arena = append(d.arena, data...)
	return d.arena[len(d.arena)-len(data):]
}

// aim points the records at a partition, if one is given, and names the line of any that the topic refuses.
func (d *ingested) aim(t *cluster.Topic, partition *int) error {
	if partition != nil {
		if err := notNegative("partition", new(int64(*partition))); err != nil {
			return err
		}
		if _, err := t.Partition(*partition); err != nil {
			return err
		}
	}
	for i := range d.records {
		if partition != nil {
			d.records[i].Partition = *partition
		}
		if err := t.Check(&d.records[i], func() string { return "line " + strconv.Itoa(d.lines[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// offsetRanges sums up places. A partition's share of a request lies at adjacent offsets.
func offsetRanges(places []cluster.Placed) []api.IngestedRange {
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
