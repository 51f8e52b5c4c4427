package pgsource

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/change"
)

// rowChange is a change as PostgreSQL sends it.
type rowChange struct {
	op            change.Op
	before, after *pglogrepl.TupleData
	// beforeKind says whether before is the whole old row, or its key.
	beforeKind uint8
}

// encodeChange adds a change's events to the encoder.
func (r *reader) encodeChange(ctx context.Context, l *layout, from origin, c rowChange) error {
	if c.op == change.Truncate {
		topic, err := r.job.Client.Topic(ctx, l.table.stored.Topic)
		if err != nil {
			return err
		}
		r.encoder.addTruncate(l, from, topic)
		return nil
	}
	if !l.keyed {
		return r.cannotContinue(l.table.Table, fmt.Sprintf("was changed at %s, while it had no primary key as its replica identity", from.lsn))
	}
	before := l.rowOf(c.before, c.beforeKind == pglogrepl.UpdateMessageTupleTypeKey)
	after := l.rowOf(c.after, false)
	if before == nil || after == nil {
		return r.addIfCopied(ctx, l, event{op: c.op, origin: from, before: before, after: after})
	}

	// A key that is itself an unchanged TOAST value is logged with the old row.
	for i := range after {
		if l.columns[i].isKey && after[i].state == unchanged {
			after[i] = before[i]
		}
	}
	if l.sameKey(before, after) {
		return r.addIfCopied(ctx, l, event{op: change.Update, origin: from, before: before, after: after})
	}

	// The new key may belong to another partition, so the old one is deleted and the new one created.
	created := event{op: change.Create, origin: from, after: after}
	created.position.Index++
	if err := r.completeMovedRow(ctx, l, before, &created); err != nil {
		return err
	}
	if err := r.addIfCopied(ctx, l, event{op: change.Delete, origin: from, before: before}); err != nil {
		return err
	}
	return r.addIfCopied(ctx, l, created)
}

// addIfCopied drops an event whose row the snapshot has yet to reach, since the snapshot has its effect.
func (r *reader) addIfCopied(ctx context.Context, l *layout, e event) error {
	if l.table.index == r.at.Copied {
		copied, err := r.isCopied(ctx, l, e.keyRow())
		if err != nil || !copied {
			return err
		}
	}
	return r.encoder.add(l, e)
}

// completeMovedRow fills in the unchanged TOAST values of a row that has a new key. A reader cannot take
// them from an earlier event of that key, as it can for an update.
//
// Unless the old row was logged whole, they are read from the table. They may then be newer than the change.
func (r *reader) completeMovedRow(ctx context.Context, l *layout, before row, e *event) error {
	for i := range e.after {
		if e.after[i].state == unchanged && before[i].state == known {
			e.after[i] = before[i]
		}
	}
	if !slices.ContainsFunc(e.after, func(c cell) bool { return c.state == unchanged }) {
		return nil
	}
	if err := r.awaitVisible(ctx); err != nil {
		return err
	}
	key, err := l.keyValues(e.after)
	if err != nil {
		return err
	}
	query := fmt.Sprintf("SELECT * FROM %s WHERE %s = %s", l.table.OwnRows(), keyColumns(l.table), keyParameters(l.table, 1))
	result := r.sql.PgConn().ExecParams(ctx, query, key, keyTypes(l.table), nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	if len(result.Rows) == 0 {
		return r.markGone(ctx, e)
	}
	for i, c := range l.columns {
		at := slices.IndexFunc(result.FieldDescriptions, func(f pgconn.FieldDescription) bool { return f.Name == c.name })
		switch {
		case e.after[i].state != unchanged:
		case at < 0:
			e.after[i].state = omitted // The column has since been dropped or renamed.
		default:
			e.after[i] = cell{text: result.Rows[0][at]}
		}
	}
	return nil
}

// markGone says in the event by when its row had lost the new key as well.
func (r *reader) markGone(ctx context.Context, e *event) error {
	var now pglogrepl.LSN
	if err := r.sql.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text`).Scan(&now); err != nil {
		return err
	}
	e.goneBy = &change.Position{Epoch: r.setup.Epoch, LSN: uint64(now)}
	return nil
}

// awaitVisible waits until queries see the current transaction. A commit reaches the slot a moment before that,
// and the transaction gives up the lock on its own id a moment after.
func (r *reader) awaitVisible(ctx context.Context) error {
	const patience = time.Minute
	xid := strconv.FormatUint(uint64(r.tx.Xid), 10)
	for began := time.Now(); !r.tx.visible; {
		err := r.sql.QueryRow(ctx, `
			SELECT NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid::text = $1)`, xid).Scan(&r.tx.visible)
		if err != nil || r.tx.visible {
			return err
		}
		if time.Since(began) > patience {
			return connect.Temporary("transaction %s has committed, but is still waiting for a synchronous standby", xid)
		}
		if err := connect.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
