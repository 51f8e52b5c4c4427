package engine

const (
	// maxSkippedBytes ends a read that has found nothing but aborted records for so long. Its Next has still moved on.
	maxSkippedBytes = 256 << 20
	// SpanBytes is about what it takes to give a span to Kafka's clients: a batch's header, and a marker's record.
	SpanBytes = 80
)

// ReadSpan is a span that a read has met.
type ReadSpan struct {
	Span
	Aborted    bool
	StoredAtMs int64
}

// takeAny is take for any batch or part of one, whether or not it has spans.
func (c *collector) takeAny(b *Batch) error {
	switch {
	case len(b.Spans) == 0:
		return c.take(b)
	case c.wholeBatches:
		return c.takeWithSpans(b)
	}
	return c.takeCommitted(b)
}

// takeCommitted steps over markers and aborted records, and stops before a record of an open transaction.
func (c *collector) takeCommitted(b *Batch) error {
	for i := range b.Spans {
		span := &b.Spans[i]
		if span.End <= max(b.Base, c.Next) || span.Base >= min(b.End, c.end) {
			continue
		}
		found, err := c.outcomes.of(span)
		if err != nil {
			return err
		}
		if found == committed {
			continue
		}
		if err := c.takeBefore(b, span); err != nil {
			return err
		}
		if found == stillOpen {
			return errEnough
		}
		c.Next = min(span.End, c.end)
	}
	if c.Next < min(b.End, c.end) {
		return c.take(b)
	}
	c.skippedBytes += b.SizeBytes
	if c.skippedBytes >= maxSkippedBytes {
		return errEnough
	}
	return nil
}

func (c *collector) takeBefore(b *Batch, span *Span) error {
	if c.Next >= span.Base {
		return nil
	}
	end := c.end
	defer func() { c.end = end }()
	c.end = span.Base
	return c.take(b)
}

// takeWithSpans takes every record, and tells the reader which are whose.
func (c *collector) takeWithSpans(b *Batch) error {
	known := len(c.Spans)
	for i := range b.Spans {
		span := &b.Spans[i]
		if span.End <= c.Next {
			continue
		}
		found, err := c.outcomes.of(span)
		if err != nil {
			c.Spans = c.Spans[:known]
			return err
		}
		c.Spans = append(c.Spans, ReadSpan{Span: *span, Aborted: found == aborted, StoredAtMs: b.AppendedAtMs})
	}
	err := c.take(b)
	for len(c.Spans) > known && c.Spans[len(c.Spans)-1].Base >= c.Next {
		c.Spans = c.Spans[:len(c.Spans)-1]
	}
	c.maxBytes -= int64(len(c.Spans)-known) * SpanBytes
	if err == nil && c.SizeBytes >= c.maxBytes {
		return errEnough
	}
	return err
}
