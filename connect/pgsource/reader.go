package pgsource

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/brocklog/brock/connect/internal/change"
)

const checkPublicationEvery = 10 * time.Second

// reader follows the slot, and fills the outbox.
type reader struct {
	*session
	wal     *walStream
	box     *outbox
	encoder *encoder
	// pending, unless nil, is a snapshot to be copied when the slot reaches it.
	pending *snapshot
	// at is the position after all that has been put in the outbox.
	at position
	// layouts has the columns of each table by its OID, as PostgreSQL last described them.
	layouts map[uint32]*layout
	// tx is nil between transactions.
	tx        *transaction
	checkedAt time.Time
}

// transaction is the one whose changes are arriving. It has committed.
type transaction struct {
	*pglogrepl.BeginMessage
	// changes counts those that have arrived. The first stored of them were stored by an earlier session.
	changes, stored uint64
	hasEvents       bool
	// visible says that other sessions are known to see its rows.
	visible bool
}

func newReader(se *session, wal *walStream, box *outbox, pending *snapshot) *reader {
	return &reader{
		session: se, wal: wal, box: box, pending: pending, at: se.start,
		encoder: &encoder{omitLarge: se.OmitLargeValues, note: se.job.Note},
		layouts: map[uint32]*layout{}, checkedAt: time.Now(),
	}
}

// run returns nil only with job.Once, when it has passed what was the end of the WAL at the session's start.
func (r *reader) run(ctx context.Context) error {
	if r.pending == nil {
		r.job.Note("following changes from %s", r.at.LSN)
	}
	if err := r.reach(ctx, r.at.LSN); err != nil {
		return err
	}
	for !r.job.Once || r.tx != nil || r.pending != nil || r.at.LSN < r.system.XLogPos {
		data, err := r.wal.receive()
		if err != nil {
			return err
		}
		switch data[0] {
		case pglogrepl.PrimaryKeepaliveMessageByteID:
			err = r.keepalive(ctx, data[1:])
		case pglogrepl.XLogDataByteID:
			err = r.message(ctx, data[1:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) keepalive(ctx context.Context, data []byte) error {
	message, err := pglogrepl.ParsePrimaryKeepaliveMessage(data)
	if err != nil || r.tx != nil {
		return err
	}
	if err := r.reach(ctx, message.ServerWALEnd); err != nil {
		return err
	}
	// A server that is shutting down waits until all that it has sent is confirmed.
	if message.ReplyRequested {
		r.box.flush()
	}
	if time.Since(r.checkedAt) < checkPublicationEvery {
		return nil
	}
	r.checkedAt = time.Now()
	return r.checkPublished(ctx)
}

// reach notes that every transaction that commits before lsn has arrived, and none after. A pending snapshot
// holds exactly those that commit before its own LSN, so this is where it takes its turn.
func (r *reader) reach(ctx context.Context, lsn pglogrepl.LSN) error {
	if r.pending != nil && lsn >= r.pending.lsn {
		r.at.LSN = max(r.at.LSN, r.pending.lsn)
		if err := r.copyTables(ctx); err != nil {
			return err
		}
		r.job.Note("following changes from %s", r.at.LSN)
	}
	if lsn > r.at.LSN {
		r.at.LSN = lsn
		r.box.move(r.at)
	}
	return nil
}

func (r *reader) message(ctx context.Context, data []byte) error {
	logged, err := pglogrepl.ParseXLogData(data)
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(logged.WALData)
	if err != nil {
		return fmt.Errorf("read the slot at %s: %w", logged.WALStart, err)
	}
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		return r.describe(ctx, m)
	case *pglogrepl.BeginMessage:
		return r.begin(ctx, m)
	case *pglogrepl.CommitMessage:
		return r.commit(ctx, m)
	case *pglogrepl.InsertMessage:
		return r.change(ctx, m.RelationID, logged.WALStart, rowChange{op: change.Create, after: m.Tuple})
	case *pglogrepl.UpdateMessage:
		return r.change(ctx, m.RelationID, logged.WALStart, rowChange{op: change.Update, before: m.OldTuple, beforeKind: m.OldTupleType, after: m.NewTuple})
	case *pglogrepl.DeleteMessage:
		return r.change(ctx, m.RelationID, logged.WALStart, rowChange{op: change.Delete, before: m.OldTuple, beforeKind: m.OldTupleType})
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			if err := r.change(ctx, oid, logged.WALStart, rowChange{op: change.Truncate}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) begin(ctx context.Context, m *pglogrepl.BeginMessage) error {
	// FinalLSN is where the commit starts, and commits arrive in order.
	if err := r.reach(ctx, m.FinalLSN); err != nil {
		return err
	}
	r.tx = &transaction{BeginMessage: m}
	if m.FinalLSN == r.at.Commit {
		r.tx.stored = r.at.Changes
	}
	return nil
}

func (r *reader) commit(ctx context.Context, m *pglogrepl.CommitMessage) error {
	hasEvents := r.tx.hasEvents
	r.tx = nil
	r.at.Commit = 0
	r.at.Changes = 0
	r.at.LSN = m.TransactionEndLSN
	r.box.move(r.at)
	if hasEvents {
		r.box.flush()
	}
	return r.reach(ctx, r.at.LSN)
}

// change puts the events of one change in the outbox. It counts every change, of whichever table,
// so that the count means the same to a session that follows other tables.
func (r *reader) change(ctx context.Context, oid uint32, lsn pglogrepl.LSN, c rowChange) error {
	r.tx.changes++
	l := r.layouts[oid]
	if r.tx.changes <= r.tx.stored || l == nil || !r.at.hasRowsOf(l.table.index) {
		return nil
	}
	// A change of key makes two events, so each change has two indexes.
	from := origin{
		position: change.Position{Epoch: r.setup.Epoch, LSN: uint64(r.tx.FinalLSN), Index: 2 * r.tx.changes},
		lsn:      lsn, xid: r.tx.Xid, time: r.tx.CommitTime,
	}
	r.encoder.reset()
	if err := r.encodeChange(ctx, l, from, c); err != nil {
		return err
	}
	r.tx.hasEvents = true
	r.at.Commit = r.tx.FinalLSN
	r.at.Changes = r.tx.changes
	return r.box.put(ctx, l.table.stored.Topic, r.encoder.records, r.at)
}
