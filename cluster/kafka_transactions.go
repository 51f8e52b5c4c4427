package cluster

import (
	"context"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/wire"
)

// This file is what the coordinator of Kafka's transactions asks of partitions. It needs meta.VersionStrict.

type (
	// Transaction names one of a producer's transactions.
	Transaction = engine.Transaction
	// OpenTransaction is a transaction that has no marker in a partition yet.
	OpenTransaction = engine.OpenTransaction
	// Ending says how a transaction ends.
	Ending = partition.Ending
	// Span is a transaction's records or marker, among those that were read.
	Span = engine.ReadSpan
)

// The endings.
const (
	Abort         = partition.Abort
	Commit        = partition.Commit
	AbortAndFence = partition.AbortAndFence
)

// The kinds of Span.
const (
	TransactionalRecords = engine.TransactionalRecords
	CommitMarker         = engine.CommitMarker
	AbortMarker          = engine.AbortMarker
)

// SpanBytes is about what it takes to give a Span to a client.
const SpanBytes = engine.SpanBytes

// OpenTransaction lets a transaction's producer write to the partitions, and returns an error for each.
// It is safe to repeat, and does nothing where the transaction has already ended.
func (w *Writer) OpenTransaction(ctx context.Context, ps []meta.Partition, t Transaction, transactionalID string) []error {
	calls := openTransactionOp.callsTo(ps, partition.OpenTransaction{Transaction: t, IDHash: partition.HashTransactionalID(transactionalID)})
	openTransactionOp.dispatch(ctx, w.router, calls...)
	return errorsOf(calls)
}

// EndTransaction writes a transaction's marker into the partitions, and returns an error for each.
// It is safe to repeat, however late: it writes no second marker, and ends no other transaction.
func (w *Writer) EndTransaction(ctx context.Context, ps []meta.Partition, t Transaction, how Ending) []error {
	calls := endTransactionOp.callsTo(ps, partition.EndTransaction{Transaction: t, How: how})
	endTransactionOp.dispatch(ctx, w.router, calls...)
	return errorsOf(calls)
}

func errorsOf[Q, A any](calls []*call[Q, A]) []error {
	errs := make([]error, len(calls))
	for i, c := range calls {
		errs[i] = c.err
	}
	return errs
}

// PartitionTransactions is what one partition has open, unless Err is set.
type PartitionTransactions struct {
	Open []OpenTransaction
	Err  error
}

// OpenTransactions asks each partition's leader. The answers cover every write acknowledged before the call.
func (r *Reader) OpenTransactions(ctx context.Context, ps []meta.Partition) []PartitionTransactions {
	calls := listTransactionsOp.callsTo(ps, none{})
	listTransactionsOp.dispatch(ctx, r.router, calls...)
	all := make([]PartitionTransactions, len(ps))
	for i, c := range calls {
		all[i] = PartitionTransactions{Open: c.answer, Err: c.err}
	}
	return all
}

func answerTransactions(_ *responder, _ context.Context, r *replica.Replica, c *call[none, []OpenTransaction]) error {
	c.answer = r.Store.State().Open
	return nil
}

// LocalTransactions is what one of this node's replicas has open. Open must not be changed.
type LocalTransactions struct {
	Partition meta.Partition
	Leading   bool
	Open      []OpenTransaction
}

// LocalTransactions lists this node's replicas that have open transactions. It asks no other node, and wakes no log.
func (n *Node) LocalTransactions() (all []LocalTransactions) {
	m := n.Metadata()
	for _, r := range n.host.All() {
		p, isPartition := m.PartitionOf(r.Log)
		if !isPartition {
			continue
		}
		if open := r.Store.State().Open; len(open) > 0 {
			all = append(all, LocalTransactions{Partition: p, Leading: r.Status().Leading, Open: open})
		}
	}
	return all
}

var (
	openTransactionOp = &operation[partition.OpenTransaction, partition.Result]{
		kind: 8, serve: serveCommands[partition.OpenTransaction], repeatable: always[partition.OpenTransaction],
		codec: eachForm[partition.OpenTransaction, partition.Result]{
			writeRequest: func(w *wire.Writer, o *partition.OpenTransaction) {
				writeTransaction(w, o.Transaction)
				w.Raw(o.IDHash[:])
			},
			readRequest: func(r *wire.Reader, o *partition.OpenTransaction) {
				o.Transaction = readTransaction(r)
				copy(o.IDHash[:], r.Raw(len(o.IDHash)))
			},
		},
	}
	endTransactionOp = &operation[partition.EndTransaction, partition.Result]{
		kind: 9, serve: serveCommands[partition.EndTransaction], repeatable: always[partition.EndTransaction],
		codec: eachForm[partition.EndTransaction, partition.Result]{
			writeRequest: func(w *wire.Writer, e *partition.EndTransaction) {
				writeTransaction(w, e.Transaction)
				w.Uint(uint64(e.How))
			},
			readRequest: func(r *wire.Reader, e *partition.EndTransaction) {
				e.Transaction = readTransaction(r)
				e.How = Ending(r.Uint())
			},
		},
	}
	listTransactionsOp = &operation[none, []OpenTransaction]{
		kind: 28, serve: onConfirmedLeader(answerTransactions),
		codec: eachForm[none, []OpenTransaction]{
			writeAnswer: func(w *wire.Writer, open *[]OpenTransaction) {
				w.Len(len(*open))
				for _, t := range *open {
					t.Write(w)
				}
			},
			readAnswer: func(r *wire.Reader, open *[]OpenTransaction) {
				for range min(r.Len(), engine.MaxOpenTransactions) {
					*open = append(*open, engine.ReadOpenTransaction(r))
				}
			},
		},
	}
)

func writeTransaction(w *wire.Writer, t Transaction) {
	w.Int(t.Producer)
	w.Int(int64(t.Epoch))
	w.Uint(t.Serial)
}

func readTransaction(r *wire.Reader) (t Transaction) {
	t.Producer = r.Int()
	t.Epoch = int16(r.Int())
	t.Serial = r.Uint()
	return t
}
