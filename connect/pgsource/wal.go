package pgsource

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/brocklog/brock/connect"
)

const (
	reportEvery = 500 * time.Millisecond
	// longestSilence is generous, because a server that works through a large transaction may answer late.
	longestSilence = 5 * time.Minute
)

// walStream is a connection on which replication has started. One goroutine receives, and another reports.
// They share only the socket, so the reports go on while the receiver waits for Brock or copies a table.
type walStream struct {
	conn *pgconn.PgConn
	// stored is the LSN that Brock has acknowledged, and the only one that PostgreSQL is ever told.
	stored atomic.Uint64
	// deadlineSetAt is the receiver's.
	deadlineSetAt time.Time
}

func startReplication(ctx context.Context, conn *pgconn.PgConn, slot string, from pglogrepl.LSN) (*walStream, error) {
	// With version 1 of the protocol, PostgreSQL keeps a transaction on its own disk until it has committed.
	arguments := []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", slot)}
	if err := pglogrepl.StartReplication(ctx, conn, slot, from, pglogrepl.StartReplicationOptions{PluginArgs: arguments}); err != nil {
		return nil, err
	}
	w := &walStream{conn: conn}
	w.stored.Store(uint64(from))
	return w, nil
}

// receive returns the next message of the replication protocol, which is valid until the next call.
func (w *walStream) receive() ([]byte, error) {
	if time.Since(w.deadlineSetAt) > time.Second {
		w.deadlineSetAt = time.Now()
		if err := w.conn.Conn().SetReadDeadline(w.deadlineSetAt.Add(longestSilence)); err != nil {
			return nil, err
		}
	}
	for {
		message, err := w.conn.Frontend().Receive()
		if err != nil {
			return nil, err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			return message.Data, nil
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, connect.Temporary("PostgreSQL is shutting down")
		}
	}
}

// report tells PostgreSQL what is stored, and asks how far it has read, until finished is closed. That must
// come after the last receive. If ctx ends first, it closes the socket, which ends any receive.
func (w *walStream) report(ctx context.Context, finished <-chan struct{}) error {
	stop := context.AfterFunc(ctx, func() { w.conn.Conn().Close() })
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for {
		if err := w.sendStatus(ctx); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		case <-finished:
			stop()
			w.finish(ctx)
			return nil
		}
	}
}

func (w *walStream) sendStatus(ctx context.Context) error {
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(w.stored.Load()), ReplyRequested: true}
	return pglogrepl.SendStandbyStatusUpdate(ctx, w.conn, status)
}

// finish waits a little for PostgreSQL to take the last report. If it does not, it only keeps some WAL for longer.
func (w *walStream) finish(ctx context.Context) {
	_ = w.conn.Conn().SetDeadline(time.Now().Add(2 * time.Second))
	if w.sendStatus(ctx) == nil {
		_, _ = pglogrepl.SendStandbyCopyDone(ctx, w.conn)
	}
}
