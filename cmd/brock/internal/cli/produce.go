package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/schema"
	"github.com/brocklog/brock/internal/timeparse"
)

type produceOptions struct {
	parse             ingest.Options
	split             bool
	records           bool
	partition         *int
	headers           []record.Header
	skipRecords       *int64
	allowEmpty        bool
	dryRun            bool
	batchBytes        *int64
	expectedKeyOffset *int64
}

func newProduce() *cobra.Command {
	o := produceOptions{parse: ingest.Options{AsFlags: true}}
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE]",
		Short: "Store a file, or standard input, as records",
		Long: "Store a file of any size as records: a row of CSV, a JSON value or a line of text each.\n" +
			"With no FILE, or a FILE of -, read standard input. gzip and zstd are unpacked.\n\n" +
			"Records are stored in order, and retries store no duplicates. At a bad row it stops with\n" +
			"all earlier rows stored, and says how to go on. --dry-run finds such a row beforehand.",
		Example: `  brock produce orders orders.csv --key-field customer_id --timestamp-field placed_at
  echo '{"total":19.90}' | brock produce orders --key user-7
  tail -F app.log | brock produce logs --format lines
  brock consume orders | brock produce orders-copy --records`,
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return firstArgument(topicNames)(cmd, args, typed)
		},
	}
	o.addFlags(cmd)
	return clientCommand(cmd, func(r *run, args []string) error { return o.run(r, args[0], append(args, "-")[1]) })
}

func (o *produceOptions) addFlags(cmd *cobra.Command) {
	flags, p := cmd.Flags(), &o.parse
	flags.StringVar((*string)(&p.Format), "format", "", "the input's `format`: json, ndjson, csv, tsv, lines, form or raw (default: by the file's name, or its start)")
	flags.BoolVar(&o.records, "records", false, "the input is whole records, as brock consume writes them")
	optionalFlag(flags, &p.Key, "key", parseText, "one `key` for all records")
	flags.StringVar(&p.KeyField, "key-field", "", "the column, member or JSON Pointer that holds the key; several `names` make a composite key")
	flags.StringVar(&p.KeyFallback, "key-fallback", "", "the `names` to use where --key-field is missing, null or empty")
	flags.BoolVar(&p.KeyOptional, "key-optional", false, "store a record that lacks --key-field with no key")
	flags.StringVar(&p.IdempotencyField, "idempotency-field", "", "the `name` of the field that holds a record's delivery id, so that a repeat is not stored; each record is then a request")
	flags.StringVar(&p.TimestampField, "timestamp-field", "", "the `name` of the column, member or JSON Pointer that holds the timestamp")
	flags.StringVar(&p.TimestampUnit, "timestamp-unit", "", "the `unit` of timestamps that are numbers: s, ms, us or ns")
	flags.StringVar(&p.Timezone, "timezone", "", "the `zone` of times that state none, such as Europe/Berlin (default UTC)")
	flags.StringVar(&p.DateOrder, "date-order", "", "the `order` of a date such as 03/04/2026 or 03.04.26: dmy, mdy or ymd")
	optionalFlag(flags, &o.partition, "partition", parseCount[int], "store all records in this `partition`")
	optionalFlag(flags, &o.expectedKeyOffset, "expected-key-offset", parseKeyOffset,
		"store the input, which has one key, at once and only if that key's newest record is at this `offset`; -1 for none")
	readNoVariable(flags, "expected-key-offset")
	flags.Func("header", "a `name=value` header for all records; may be repeated", o.addHeader)
	flags.StringVar(&p.Charset, "charset", "", "the `encoding` of text that is not UTF-8 or UTF-16, such as windows-1252")
	flags.StringVar(&p.InvalidText, "invalid-text", "", "the `action` for bytes that are not text: refuse (default), or replace with U+FFFD")
	flags.StringVar(&p.Delimiter, "delimiter", "", "the `separator` of cells: comma, semicolon, tab, pipe, space or a character (default: detected)")
	flags.StringVar(&p.Columns, "columns", "", "the columns' `names`, for a table that has no header")
	optionalFlag(flags, &p.SkipRows, "skip-rows", parseCount[int], "leave out this `number` of lines at the start, above any header")
	optionalFlag(flags, &o.skipRecords, "skip-records", parseCount[int64], "leave out this `number` of records at the start, to go on after a failure")
	optionalFlag(flags, &o.batchBytes, "batch-bytes", parseBatchBytes, "the `size` of a request, which is halved if a proxy refuses it (default 2MiB)")
	flags.BoolVar(&o.split, "split", true, "store each element of a top-level JSON array as a record")
	flags.BoolVar(&o.allowEmpty, "allow-empty", false, "succeed even if the input has no records")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check the whole input against the topic, and store nothing")
	completeFlag(cmd, "format", choices("json", "ndjson", "csv", "tsv", "lines", "form", "raw"))
	completeFlag(cmd, "timestamp-unit", choices("s", "ms", "us", "ns"))
	completeFlag(cmd, "date-order", choices("dmy", "mdy", "ymd"))
	completeFlag(cmd, "invalid-text", choices("refuse", "replace"))
	completeFlag(cmd, "delimiter", choices("comma", "semicolon", "tab", "pipe", "space"))
}

func (o *produceOptions) addHeader(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" || !utf8.ValidString(text) {
		return errors.New("write it as name=value, in UTF-8")
	}
	for _, h := range o.headers {
		if string(h.Name) == name {
			return fmt.Errorf("%q is given twice", name)
		}
	}
	o.headers = append(o.headers, record.Header{Name: []byte(name), Value: []byte(value)})
	if len(o.headers) > record.MaxHeaders {
		return fmt.Errorf("a record may have %d headers", record.MaxHeaders)
	}
	return nil
}

// settle works out the parser's options, and refuses those that are wrong whatever the input holds.
func (o *produceOptions) settle(path string) error {
	p := &o.parse
	p.KeepArray = !o.split
	if p.IdempotencyField != "" && (o.records || o.headers != nil) {
		return usageError("--idempotency-field cannot be combined with --records or --header; leave one out")
	}
	if o.expectedKeyOffset != nil && (p.IdempotencyField != "" || o.partition != nil) {
		return usageError("--expected-key-offset cannot be combined with --idempotency-field or --partition; leave one out")
	}
	if o.records {
		if p.Key != nil || p.KeyField != "" || p.TimestampField != "" || o.headers != nil {
			return usageError("with --records, each record brings its own key, timestamp and headers; leave out the flags that set them")
		}
		if p.Format != "" && p.Format != ingest.JSON && p.Format != ingest.NDJSON {
			return usageError("--records reads JSON; leave out --format")
		}
		p.Format = ingest.JSON
	}
	if p.Format == "" {
		p.Format = ingest.FormatOfFileName(strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst"))
		p.FormatImplied = true
	}
	return withStatus(exitUsage, p.Check())
}

func (o *produceOptions) run(r *run, topic, path string) error {
	if err := o.settle(path); err != nil {
		return err
	}
	in, err := openInput(r, path)
	if err != nil {
		return err
	}
	defer in.close()
	o.parse.Live = in.size < 0
	limits, err := o.learnLimits(r, topic)
	if err != nil {
		return err
	}
	if isTerminal(in.src) {
		r.status.say("reading records from the keyboard; end with Ctrl-D")
	} else {
		r.status.showBar(in.size, true)
	}
	up := &upload{run: r, opts: o, topic: topic, dedupeWindow: limits.dedupeWindow, input: in, batchBytes: defaultBatchBytes}
	if o.batchBytes != nil {
		up.batchBytes = int(*o.batchBytes)
	}
	if o.parse.IdempotencyField != "" {
		up.batchBytes = 1 // A delivery id covers a request of one record.
	}
	if o.expectedKeyOffset != nil {
		up.batchBytes = maxBatchBytes
	}
	result, err := up.all((&recordReader{opts: o, limits: limits, input: in}).feed)
	if err == nil && result.Count+result.Skipped == 0 && !o.allowEmpty {
		err = withStatus(exitBadData, errors.New("the input has no records; pass --allow-empty if that is fine"))
	}
	return result.report(r, err)
}

// topicLimits lets the client refuse a record by its line. The server would refuse its whole batch.
type topicLimits struct {
	maxRecordBytes     int
	compact, indexKeys bool
	topic, schema      string
	dedupeWindow       time.Duration
}

func (o *produceOptions) learnLimits(r *run, topic string) (topicLimits, error) {
	t, err := r.client.Topic(r.ctx, topic)
	if errors.Is(err, brock.ErrTopicNotFound) && !o.dryRun {
		// The server may create it at the first record, with the defaults.
		return topicLimits{maxRecordBytes: 1 << 20, dedupeWindow: 10 * time.Minute}, nil
	} else if err != nil {
		return topicLimits{}, err
	}
	if o.partition != nil && *o.partition >= t.Partitions {
		return topicLimits{}, noSuchPartition(topic, *o.partition, t.Partitions)
	}
	window, err := timeparse.Duration(t.DedupeWindow)
	if err != nil {
		return topicLimits{}, fmt.Errorf("the server's dedupe_window: %w", err)
	}
	limits := topicLimits{maxRecordBytes: int(t.MaxRecordBytes), compact: t.Compact, indexKeys: t.IndexKeys, topic: topic, dedupeWindow: window}
	if t.Schema != nil {
		limits.schema = string(*t.Schema)
	}
	return limits, nil
}

func (l topicLimits) check(in *record.Input) error {
	switch {
	case len(in.Key) > record.MaxKeyBytes:
		return fmt.Errorf("the key has %d bytes, and a key may have %d", len(in.Key), record.MaxKeyBytes)
	case in.Size() > l.maxRecordBytes:
		return fmt.Errorf("the record has %d bytes, and the topic takes %d; shorten it, or raise that with `brock topic alter --max-record-bytes`",
			in.Size(), l.maxRecordBytes)
	case l.compact && in.Key == nil:
		return errors.New("the record has no key, which a compacted topic needs; see --key-field")
	case l.indexKeys && in.Key == nil:
		return errors.New("the record has no key, which a topic with index_keys needs; see --key-field")
	}
	return new(schema.Checker).Check(l.topic, l.schema, &in.Record, func() string { return "the record" })
}
