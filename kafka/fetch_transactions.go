package kafka

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/kafka/batch"
)

// readCommitted is the isolation level that stops at the stable offset. The other is 0.
const readCommitted = 1

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// listAborted returns the aborted transactions that have records in the read. A client drops a listed producer's
// records until it meets an abort marker, so where compaction has just taken that marker, the read is ended before the producer's next.
func listAborted(read *broker.PartitionRead) []abortedTransaction {
	aborted := []abortedTransaction{}
	// dropping has the first offset of each transaction whose marker the client has yet to meet, by its producer.
	dropping := map[int64]record.Offset{}
	for _, span := range read.Spans {
		first, isDropping := dropping[span.Producer]
		if isDropping && first != span.First {
			read.Next = span.Base
			break
		}
		switch {
		case span.Kind != broker.TransactionalRecords:
			delete(dropping, span.Producer)
		case span.Aborted && !isDropping:
			dropping[span.Producer] = span.First
			aborted = append(aborted, abortedTransaction{ProducerID: span.Producer, FirstOffset: int64(span.First)})
		}
	}
	slices.SortFunc(aborted, func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return aborted
}

func spansOf(read *broker.PartitionRead) []batch.Span {
	spans := make([]batch.Span, len(read.Spans))
	for i, s := range read.Spans {
		spans[i] = batch.Span{
			ProducerID: s.Producer, ProducerEpoch: s.Epoch, Base: s.Base, End: s.End,
			IsMarker: s.Kind != broker.TransactionalRecords, Commits: s.Kind == broker.CommitMarker, TimeMs: s.StoredAtMs,
		}
	}
	return spans
}
