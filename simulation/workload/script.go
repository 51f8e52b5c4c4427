package workload

import (
	"context"
	"fmt"

	"github.com/brocklog/brock/simulation/history"
)

// These are single attempts at a chosen node, for tests that arrange an exact order of events. The history takes them
// as it takes those of the clients.

// Produce writes one record, whose id is also its Idempotency-Key. A repeat under the same id is the same request.
func (l *Load) Produce(ctx context.Context, url string, p history.Partition, id string) Answer {
	records := []Record{{Key: id, Value: []byte("1"), Headers: map[string]string{"id": id}}}
	r := Post(RecordsPath(p), Object{"records": records})
	r.Key = id
	var page Page
	a, span := l.once(ctx, url, r, &page)
	outcome := a.Outcome
	if outcome == history.Failed {
		outcome = history.Unknown // another attempt may store the record
	}
	l.recordWrite(history.Write{Span: span, Outcome: outcome}, p.Topic, records, page.Records)
	return a
}

// Fetch reads a partition that has no retention from its start.
func (l *Load) Fetch(ctx context.Context, url string, p history.Partition) Answer {
	var page Page
	a, span := l.once(ctx, url, Get("%s?offset=0", RecordsPath(p)), &page)
	if a.OK() {
		l.recordRead(span, history.Position{Partition: p}, page)
	}
	return a
}

// FindTopic asks for a topic whose creation has been acknowledged.
func (l *Load) FindTopic(ctx context.Context, url, name string) Answer {
	path := fmt.Sprint("/v1/topics/", name)
	a, span := l.once(ctx, url, Get("%s", path), nil)
	l.judgeTopic(path, true, a, span.Call)
	return a
}

func (l *Load) once(ctx context.Context, url string, r Request, out any) (Answer, history.Span) {
	span := history.Span{Call: l.Now()}
	a := Send(ctx, url, r, out)
	span.Return = l.Now()
	l.recordAnswer("script", url, r, a, span)
	return a, span
}
