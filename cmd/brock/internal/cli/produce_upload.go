package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

// upload sends batches one at a time, so that what is stored is always the start of the input.
type upload struct {
	run          *run
	topic        string
	dedupeWindow time.Duration
	dryRun       bool
	input        *input

	client *brock.Client
	// onRetry belongs to the request under way.
	onRetry func(error)
	ranges  map[int]*brock.IngestedRange
	result  uploadResult
}

// uploadResult says what became of the input: after Skipped records, Count are stored, then Unknown may be, and the rest are not.
type uploadResult struct {
	Topic      string                `json:"topic"`
	Count      int64                 `json:"count"`
	FirstLine  int                   `json:"first_line,omitempty"`
	LastLine   int                   `json:"last_line,omitempty"`
	Partitions []brock.IngestedRange `json:"partitions"`
	Unknown    *lineSpan             `json:"unknown,omitempty"`
	aboutInput
	DryRun bool   `json:"dry_run"`
	Error  string `json:"error,omitempty"`
}

type lineSpan struct {
	Count     int `json:"count"`
	FirstLine int `json:"first_line"`
	LastLine  int `json:"last_line"`
}

// all stores what feed queues. The result holds with an error too.
func (u *upload) all(feed func(*queue) error) (uploadResult, error) {
	u.ranges, u.result = map[int]*brock.IngestedRange{}, uploadResult{Topic: u.topic, DryRun: u.dryRun}
	q := newQueue()
	// Nothing waits for this goroutine, which may be blocked on standard input for good.
	go func() { q.close(feed(q)) }()
	defer context.AfterFunc(u.run.ctx, func() { q.close(errInterrupted) })()

	err := u.drain(q)
	u.result.aboutInput = q.close(err)
	u.result.Partitions = each(slices.Sorted(maps.Keys(u.ranges)), func(p int) brock.IngestedRange { return *u.ranges[p] })
	return u.result, err
}

func (u *upload) drain(q *queue) (err error) {
	note := u.run.noteRetries()
	if u.client, err = u.run.conn.connect(patientRetry, func(err error) { note(err); u.onRetry(err) }); err != nil {
		return err
	}
	ctx, cancel := u.run.lingering()
	defer cancel()
	for b := new(batch); ; {
		if b, err = q.take(b); b == nil {
			return err
		}
		if !u.dryRun {
			if err := u.store(ctx, b); err != nil {
				return err
			}
		}
		if u.result.Count == 0 {
			u.result.FirstLine = b.firstLine
		}
		u.result.Count, u.result.LastLine = u.result.Count+int64(len(b.records)), b.lastLine
		u.run.status.progress(u.input.read.Load(), "%s", counted(u.result.Count, "record"))
	}
}

func (u *upload) store(ctx context.Context, b *batch) error {
	produced, err := u.send(ctx, b.records)
	if err == nil && len(produced.Records) != len(b.records) {
		err = fmt.Errorf("the server placed %d of %d records; check --url (%w)", len(produced.Records), len(b.records), brock.ErrOutcomeUnknown)
	}
	if errors.Is(err, brock.ErrOutcomeUnknown) {
		u.result.Unknown = &lineSpan{len(b.records), b.firstLine, b.lastLine}
		return withStatus(exitUnknown, err)
	} else if errors.Is(err, brock.ErrInvalidRequest) || errors.Is(err, brock.ErrTooLarge) {
		return withStatus(exitBadData, fmt.Errorf("the server refused the records of %s: %w", lines(b.firstLine, b.lastLine), err))
	} else if err != nil {
		return err
	}
	for _, place := range produced.Records {
		r := u.ranges[place.Partition]
		if r == nil {
			r = &brock.IngestedRange{Partition: place.Partition, FirstOffset: place.Offset}
			u.ranges[place.Partition] = r
		}
		r.LastOffset = place.Offset
	}
	return nil
}

// send gives up retrying at half the topic's dedupe window. After the window, a retry would be stored a second time.
func (u *upload) send(ctx context.Context, records []brock.RecordInput) (*brock.ProduceResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(u.dedupeWindow / 2)
	var lastErr error
	u.onRetry = func(err error) {
		if left := time.Until(deadline); left <= 0 {
			cancel()
		} else if lastErr == nil {
			timer := time.AfterFunc(left, cancel)
			context.AfterFunc(ctx, func() { timer.Stop() })
		}
		lastErr = err
	}
	produced, err := u.client.Produce(ctx, u.topic, records...)
	if err == nil || ctx.Err() == nil || u.run.ctx.Err() != nil {
		return produced, err
	}
	if errors.Is(err, brock.ErrOutcomeUnknown) {
		lastErr = fmt.Errorf("%s (%w)", lastErr.Error(), brock.ErrOutcomeUnknown)
	}
	return nil, fmt.Errorf("retries ended at half the topic's dedupe_window, so as to store nothing twice: %w", lastErr)
}

func lines(first, last int) string {
	if first == last {
		return fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("lines %d to %d", first, last)
}

// report writes the result, and returns the error that ended the upload.
func (u uploadResult) report(r *run, failure error) error {
	r.status.hideBar()
	r.status.warn(u.Warnings)
	if failure != nil {
		u.Error = failure.Error()
	}
	err := r.report(u, func(p *page) { u.describe(p, failure != nil) })
	if failure != nil {
		return failure
	}
	return err
}

func (u uploadResult) describe(p *page, failed bool) {
	records := counted(u.Count, "record")
	switch {
	case u.DryRun && failed:
		p.line("Checked %s before the failure. Nothing was stored.", records)
	case u.DryRun:
		p.line("Checked %s for %s (read as %s). Nothing was stored.", records, u.Topic, u.Format)
	case !failed:
		p.line("Stored %s in %s (read as %s).", records, u.Topic, u.Format)
	case u.Count > 0:
		p.line("Stored %s in %s, from %s.", records, u.Topic, lines(u.FirstLine, u.LastLine))
	case u.Unknown == nil:
		p.line("Nothing was stored.")
	}
	switch done := u.Skipped + u.Count; {
	case !failed || u.DryRun:
	case u.Unknown != nil:
		p.line("Any of the %s from %s may be stored, and nothing after that is.",
			counted(u.Unknown.Count, "record"), lines(u.Unknown.FirstLine, u.Unknown.LastLine))
		p.line("To go on, give the same input with --skip-records %d, which may store those twice.", done)
	case u.Count > 0:
		p.line("Nothing after that was stored. To go on, give the same input with --skip-records %d.", done)
	}
}
