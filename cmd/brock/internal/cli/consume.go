package cli

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	pageRecords = 5000
	followWait  = 20 * time.Second
	outagePause = time.Second
)

type consumeOptions struct {
	from          string
	partition     *int
	offset, last  *int64
	group, member string
	follow        bool
	limit         *int64
	find          findOptions
	output        outputOptions
}

func newConsume() *cobra.Command {
	var o consumeOptions
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Write a topic's records to standard output",
		Long: "Write a topic's records to standard output, one JSON record a line, and end when caught up.\n" +
			"Each partition's records keep their order.\n\n" +
			"With --group, go on where the group stopped, and commit records once they are written.",
		Example: `  brock consume orders --from -15m --follow
  brock consume orders --group billing --values | jq .total
  brock consume orders --key user-7 --match '{"status":"paid"}' --from -2h --until -1h
  brock consume orders --partition 0 --last 10
  brock consume orders --values --format csv > orders.csv`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstArgument(topicNames),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "start at this `position`: earliest (default), latest, a time such as '2026-03-04 10:00' (UTC), or a negative duration such as -15m")
	flags.BoolVarP(&o.follow, "follow", "f", false, "wait for new records, until interrupted")
	optionalFlag(flags, &o.limit, "limit", parseCount[int64], "end after this `number` of records")
	flags.StringVar(&o.group, "group", "", "read as a member of this `group`; --from then applies only where it has no commit")
	flags.StringVar(&o.member, "member", "", "the member's `name` (default: a random one)")
	optionalFlag(flags, &o.partition, "partition", parseCount[int], "read only this `partition`")
	optionalFlag(flags, &o.offset, "offset", parseCount[int64], "start at this `offset` of --partition")
	optionalFlag(flags, &o.last, "last", parseCount[int64], "start this `number` of offsets before the end of --partition")
	o.find.addFlags(cmd)
	o.output.addFlags(cmd)
	completeFlag(cmd, "from", choices("earliest", "latest"))
	completeFlag(cmd, "group", lister(groupNames).complete)
	return clientCommand(cmd, func(r *run, args []string) error { return o.run(r, args[0]) })
}

func (o *consumeOptions) check() error {
	byOffset := o.offset != nil || o.last != nil
	switch {
	case o.offset != nil && o.last != nil, byOffset && o.from != "":
		return usageError("give only one of --from, --offset and --last")
	case o.group != "" && (o.partition != nil || byOffset):
		return usageError("a group chooses its own partitions and offsets; to move it, use `brock group reset`")
	case o.member != "" && o.group == "":
		return usageError("--member needs --group")
	case o.limit != nil && *o.limit == 0:
		return usageError("--limit must be 1 or more")
	}
	return o.find.check(o)
}

func (o *consumeOptions) run(r *run, topic string) error {
	if err := o.check(); err != nil {
		return err
	}
	out, err := o.output.open(r)
	if err != nil {
		return err
	}
	t, err := r.client.Topic(r.ctx, topic)
	if err != nil {
		return err
	}
	if o.partition == nil && (o.offset != nil || o.last != nil || o.find.UntilOffset != nil) {
		if t.Partitions > 1 {
			return usageError("topic %s has %d partitions, each with its own offsets; pass --partition, or use --from -15m", topic, t.Partitions)
		}
		o.partition = new(0)
	}
	if o.follow {
		defer r.endWithReader()()
	}
	d := &download{run: r, opts: o, topic: topic, out: out, left: math.MaxInt64}
	if o.limit != nil {
		d.left = *o.limit
	}
	d.client, err = r.conn.connect(patientRetry, r.noteRetries())
	if err != nil {
		return err
	}
	switch {
	case o.group != "":
		err = d.asGroup()
	case o.partition != nil:
		err = d.fromPartition()
	default:
		err = d.fromTopic()
	}
	if o.follow && errors.Is(err, context.Canceled) {
		return nil // An interrupt, or a reader that has had enough, is how following ends.
	}
	return err
}

// download reads a topic a page at a time.
type download struct {
	run    *run
	client *brock.Client
	opts   *consumeOptions
	topic  string
	out    *output
	left   int64
}

func (d *download) pageLimit() int { return int(min(d.left, pageRecords)) }

// write writes as many of the records as --limit allows, and returns them.
func (d *download) write(records []brock.Record) ([]brock.Record, error) {
	records = records[:min(int64(len(records)), d.left)]
	d.left -= int64(len(records))
	return records, d.out.write(records)
}

// outlast returns nil, after a pause, if err is an outage that --follow should wait through.
func (d *download) outlast(err error) error {
	if e, ok := errors.AsType[*brock.Error](err); ok && e.Retriable && d.opts.follow && !d.run.conn.retryFor.given {
		return sleep(d.run.ctx, outagePause)
	}
	return err
}

// nextWait is for every read but the first: a broken wait at "latest", once repeated, would skip what came in between.
func (d *download) nextWait() time.Duration {
	if d.opts.follow {
		return followWait
	}
	return 0
}

func (d *download) fromTopic() error {
	fetch := d.opts.find.FetchOptions
	fetch.From = d.opts.from
	var stall stall
	for d.left > 0 {
		fetch.Limit = d.pageLimit()
		page, err := d.client.FetchTopic(d.run.ctx, d.topic, fetch)
		if e, _ := errors.AsType[*brock.Error](err); errors.Is(err, brock.ErrOffsetExpired) && e.Cursor != nil {
			d.run.status.say("warning: %s", e.Detail)
			fetch.Cursor = *e.Cursor
			continue
		} else if err != nil {
			if err = d.outlast(err); err != nil {
				return err
			}
			continue
		}
		if _, err := d.write(page.Records); err != nil {
			return err
		}
		if page.CaughtUp && (!d.opts.follow || fetch.Until != "") {
			return nil
		}
		fetch.Cursor, fetch.Wait = page.Cursor, d.nextWait()
		if len(page.Records) > 0 || page.Scanned > 0 || len(page.Unavailable) == 0 {
			stall.end()
		} else if err := stall.wait(d, "partitions "+numbers(page.Unavailable)+" have no leader"); err != nil {
			return err
		}
	}
	return nil
}

func (d *download) fromPartition() error {
	fetch := d.opts.find.FetchOptions
	fetch.From = d.opts.from
	fetch.Offset = d.opts.offset
	fetch.Last = d.opts.last
	for begun := false; d.left > 0; {
		fetch.Limit = d.pageLimit()
		page, err := d.client.FetchPartition(d.run.ctx, d.topic, *d.opts.partition, fetch)
		if e, _ := errors.AsType[*brock.Error](err); begun && errors.Is(err, brock.ErrOffsetExpired) && e.LogStartOffset != nil {
			d.run.status.say("warning: %s", e.Detail)
			fetch.Offset = e.LogStartOffset
			continue
		} else if err != nil {
			if err = d.outlast(err); err != nil {
				return err
			}
			continue
		}
		if _, err := d.write(page.Records); err != nil {
			return err
		}
		ended := page.UntilOffset != nil && page.NextOffset >= *page.UntilOffset
		if ended || (page.NextOffset >= page.LogEndOffset && !d.opts.follow) {
			return nil
		}
		fetch = brock.FetchOptions{Offset: &page.NextOffset, UntilOffset: page.UntilOffset, Filter: fetch.Filter, Wait: d.nextWait()}
		begun = true
	}
	return nil
}

// stall is a time in which there are records to read, but the server gives none.
type stall struct {
	since time.Time
	told  bool
}

func (s *stall) end() { *s = stall{} }

// wait pauses, and fails once the stall has lasted longer than a request is retried.
func (s *stall) wait(d *download, why string) error {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	lasted, retryFor := time.Since(s.since), d.run.conn.retryFor
	tooLong := !d.opts.follow && lasted > patientRetry
	if retryFor.given {
		tooLong = lasted > retryFor.value
	}
	if tooLong {
		return withStatus(exitUnavailable, errors.New("not all records were read, since "+why))
	}
	if lasted > 2*time.Second && !s.told {
		s.told = true
		d.run.status.say("waiting, since %s", why)
	}
	return sleep(d.run.ctx, 100*time.Millisecond)
}
