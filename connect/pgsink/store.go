package pgsink

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
)

// isRejection reports whether err is the fault of a record, and not of the connection or the setup.
func isRejection(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// By class: a bad value, a constraint, a check option, a value too large or too deep, a trigger's exception.
		// Then the errors of input functions that parse a language, as for tsquery and regclass.
		codes := []string{"22", "23", "44", "54", "P0", "42601", "42602", "42704"}
		return slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
	}
	_, ok := errors.AsType[connect.DataError](err)
	return ok
}

// storeTogether stores records and the feed's place in one transaction and few round trips. After a rejection nothing is stored.
func (s *session) storeTogether(ctx context.Context, records []brock.Record) error {
	next := s.stored
	next.Place = s.feed.Place()
	if _, err := s.conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	err := s.apply(ctx, records, &next)
	if err == nil {
		err = s.commit(ctx, next)
	}
	if isRejection(err) {
		if _, err := s.conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	return err
}

// storeOneByOne finds the records that are rejected. They become dead letters, or else the first one stops the sink, just before it.
func (s *session) storeOneByOne(ctx context.Context, records []brock.Record) error {
	next := s.stored
	next.Place = s.feed.Place()
	// A deferred constraint would fail the commit, and not say for which record.
	if _, err := s.conn.Exec(ctx, "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT record"); err != nil {
		return err
	}
	for i := range records {
		tried := next
		rejection := s.apply(ctx, records[i:i+1], &tried)
		if rejection == nil {
			next = tried
			if _, err := s.conn.Exec(ctx, "RELEASE record; SAVEPOINT record"); err != nil {
				return err
			}
			continue
		}
		if !isRejection(rejection) {
			return rejection
		}
		if _, err := s.conn.Exec(ctx, "ROLLBACK TO record"); err != nil {
			return err
		}
		if s.DeadLetterTopic == "" {
			return s.stopBefore(ctx, records[i:], next, rejection)
		}
		if err := s.deadLetter(ctx, &records[i], rejection); err != nil {
			return err
		}
	}
	return s.commit(ctx, next)
}

// stopBefore commits all that came before the rest, whose first record was rejected.
func (s *session) stopBefore(ctx context.Context, rest []brock.Record, next position, rejection error) error {
	next.Place = s.feed.PlaceBefore(rest)
	if err := s.commit(ctx, next); err != nil {
		return err
	}
	return reject("record %s cannot be stored in %s: %v. Mend that and start again, or pass --dead-letter-topic", placeOf(&rest[0]), s.target, rejection)
}

// apply makes the records' writes in the open transaction.
func (s *session) apply(ctx context.Context, records []brock.Record, at *position) error {
	var batch pgconn.Batch
	var needsRow []bool
	for i := range records {
		w, err := s.decode(&records[i], at)
		if err != nil {
			return err
		}
		if w == nil {
			continue
		}
		if err := s.target.queue(ctx, &batch, w); err != nil {
			return err
		}
		needsRow = append(needsRow, w.needsRow)
	}
	if len(needsRow) == 0 {
		return nil
	}
	results, err := s.conn.PgConn().ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return err
	}
	for i, result := range results {
		if needsRow[i] && result.CommandTag.RowsAffected() == 0 {
			return reject("it leaves out the unchanged values of a row that the table does not have, as when retention or compaction has removed the row's earlier events")
		}
	}
	return nil
}
