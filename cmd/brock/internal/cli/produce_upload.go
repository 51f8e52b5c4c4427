package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/ingest"
)

// upload sends batches one at a time, so that what is stored is always the start of the input.
type upload struct {
	run          *run
	opts         *produceOptions
	topic        string
	dedupeWindow time.Duration
	input        *input
	// batchBytes bounds a request. It shrinks when one is refused as too large.
	batchBytes int

	client *brock.Client
	// onRetry belongs to the request under way.
	onRetry func(error)
	ranges  map[int]*brock.IngestedRange
	result  uploadResult
}

// all stores what feed queues. The result holds with an error too.
func (u *upload) all(feed func(*queue) error) (uploadResult, error) {
	u.ranges, u.result = map[int]*brock.IngestedRange{}, uploadResult{Topic: u.topic, DryRun: u.opts.dryRun}
	q := newQueue(u.batchBytes)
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
	u.client, err = u.run.conn.connect(patientRetry, func(err error) {
		note(err)
		u.onRetry(err)
	})
	if err != nil {
		return err
	}
	ctx, cancel := u.run.lingering()
	defer cancel()
	if u.opts.expectedKeyOffset != nil {
		return u.storeAtOnce(ctx, q)
	}
	for b := new(batch); ; {
		b, err = q.take(b)
		if b == nil {
			return err
		}
		if err := u.storeInParts(ctx, b); err != nil {
			return err
		}
		q.shrink(u.batchBytes)
	}
}

// storeInParts halves a request that is refused as too large, as by a proxy. Such a refusal means that nothing of it was stored.
func (u *upload) storeInParts(ctx context.Context, b *batch) error {
	for start := 0; start < len(b.records); {
		part := b.part(start, u.batchBytes)
		err := u.store(ctx, part)
		if errors.Is(err, brock.ErrTooLarge) && len(part.records) > 1 {
			u.batchBytes = part.bytes / 2
			continue
		} else if err != nil {
			return u.explainFailure(err, part)
		}
		u.count(part)
		start += len(part.records)
	}
	return nil
}

func (u *upload) count(stored *batch) {
	if u.result.Count == 0 {
		u.result.FirstLine = stored.firstLine()
	}
	u.result.Count += int64(len(stored.records))
	u.result.LastLine = stored.lastLine()
	u.run.status.progress(u.input.read.Load(), "%s", counted(u.result.Count, "record"))
}

func (u *upload) explainFailure(err error, b *batch) error {
	switch {
	case errors.Is(err, brock.ErrOutcomeUnknown):
		u.result.Unknown = &lineSpan{len(b.records), b.firstLine(), b.lastLine()}
		return withStatus(exitUnknown, err)
	case errors.Is(err, brock.ErrTooLarge) && len(b.records) == 1:
		return withStatus(exitBadData, fmt.Errorf("the record of line %d, of about %d bytes, is too large even alone; "+
			"shorten it, or raise the limit of the server or its proxy, such as nginx's client_max_body_size: %w", b.firstLine(), b.bytes, err))
	case errors.Is(err, brock.ErrInvalidRequest), errors.Is(err, brock.ErrSchemaViolation):
		return withStatus(exitBadData, fmt.Errorf("the server refused the records of %s: %w", lines(b.firstLine(), b.lastLine()), err))
	}
	return err
}

func (u *upload) store(ctx context.Context, b *batch) error {
	if u.opts.dryRun {
		return nil
	}
	produced, err := u.send(ctx, b.records)
	if err != nil {
		return err
	}
	if len(produced.Records) != len(b.records) {
		return fmt.Errorf("the server placed %d of %d records; check --url (%w)", len(produced.Records), len(b.records), brock.ErrOutcomeUnknown)
	}
	if produced.Duplicate && u.opts.parse.IdempotencyField != "" {
		u.result.Duplicates++
	}
	for _, place := range produced.Records {
		r := u.ranges[place.Partition]
		if r == nil {
			r = &brock.IngestedRange{Partition: place.Partition, FirstOffset: place.Offset}
			u.ranges[place.Partition] = r
		}
		r.FirstOffset = min(r.FirstOffset, place.Offset)
		r.LastOffset = max(r.LastOffset, place.Offset)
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
	produced, err := u.request(ctx, records)
	if err == nil || ctx.Err() == nil || u.run.ctx.Err() != nil {
		return produced, err
	}
	if errors.Is(err, brock.ErrOutcomeUnknown) {
		lastErr = fmt.Errorf("%s (%w)", lastErr.Error(), brock.ErrOutcomeUnknown)
	}
	return nil, fmt.Errorf("retries ended at half the topic's dedupe_window, so as to store nothing twice: %w", lastErr)
}

// request goes to the ingest route if a delivery id is to be checked, so that a record is the same repeat by either way in.
func (u *upload) request(ctx context.Context, records []brock.RecordInput) (*brock.ProduceResult, error) {
	p := &u.opts.parse
	if p.IdempotencyField == "" {
		return u.client.ProduceWith(ctx, u.topic, records, brock.ProduceOptions{ExpectedKeyOffset: u.opts.expectedKeyOffset})
	}
	params := brock.IngestParams{
		Split:            new(false),
		Partition:        u.opts.partition,
		IdempotencyField: &p.IdempotencyField,
		TimestampField:   unlessEmpty(p.TimestampField),
		TimestampUnit:    unlessEmpty(brock.TimestampUnit(p.TimestampUnit)),
		Timezone:         unlessEmpty(p.Timezone),
		DateOrder:        unlessEmpty(p.DateOrder),
	}
	if records[0].Key != nil {
		params.Key = new(string(records[0].Key))
	}
	contentType, body := "application/json", []byte(records[0].Value)
	if p.Format == ingest.Raw {
		contentType, body = "application/octet-stream", records[0].Bytes
	}
	stored, err := u.client.Ingest(ctx, u.topic, contentType, body, params)
	if err != nil {
		return nil, err
	}
	produced := &brock.ProduceResult{Duplicate: stored.Duplicate}
	for _, r := range stored.Partitions {
		produced.Records = append(produced.Records, brock.RecordPlace{Partition: r.Partition, Offset: r.FirstOffset})
	}
	return produced, nil
}

func unlessEmpty[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}
