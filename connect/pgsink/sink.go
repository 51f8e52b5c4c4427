// Package pgsink keeps a PostgreSQL table in step with a topic of JSON objects or change events.
//
// Its offsets are in the same database, and change in the same transaction as the rows, so each record takes effect once.
// Only names from the catalog enter a statement. A record's members are looked up among them, and its values are parameters.
package pgsink

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/feed"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// Config says what to read, and where to put it.
type Config struct {
	URL, Topic string
	// Table is a name as SQL spells it.
	Table string
	// SourceTable, as schema.table or SOURCE.schema.table, picks one table's events from a topic that has several.
	SourceTable string
	// DeadLetterTopic, unless empty, takes the records that cannot be stored. Otherwise the first of them stops the sink.
	DeadLetterTopic string
	// IgnoreExtraFields passes over members for which the table has no column. Otherwise their record cannot be stored.
	IgnoreExtraFields bool
	// SkipExpired goes on past records that retention removed before the sink read them.
	SkipExpired bool
}

// session is one attempt to work, from the stored position on.
type session struct {
	Config
	job    *connect.Job
	conn   *pgx.Conn
	target *target
	// stored is the position as the database has it.
	stored position
	feed   *feed.Feed
}

// Run runs a sink until ctx ends, or with job.Once until it has caught up.
func Run(ctx context.Context, job *connect.Job, config Config) error {
	database, err := postgres.ParseURL(config.URL)
	if err != nil {
		return err
	}
	return job.Run(ctx, func(ctx context.Context) error {
		conn, err := postgres.Connect(ctx, database)
		if err != nil {
			return postgres.Classify(err)
		}
		defer postgres.Close(conn)
		s := &session{Config: config, job: job, conn: conn}
		return postgres.Classify(s.run(ctx))
	})
}

func (s *session) run(ctx context.Context) (err error) {
	if s.target, err = findTarget(ctx, s.conn, s.Table); err != nil {
		return err
	}
	if err := postgres.Lock(ctx, s.conn.PgConn(), "sink "+s.job.Name); err != nil {
		return err
	}
	// A plan that was made while the table was small would scan all of it for each record, as it grows.
	// Ruling that out makes the one scan that remains, for a truncation, look worth compiling, which it is not.
	if _, err := s.conn.Exec(ctx, "SET enable_seqscan = off; SET jit = off"); err != nil {
		return err
	}
	if err := s.loadPosition(ctx); err != nil {
		return err
	}
	if err := s.openFeed(ctx); err != nil {
		return err
	}
	if err := s.ensureDeadLetterTopic(ctx); err != nil {
		return err
	}
	s.job.Note("writing topic %s to %s", s.Topic, s.target)

	secondTry := false
	for !s.feed.Done() {
		records, err := s.feed.Read(ctx, 20*time.Second)
		if err != nil {
			return err
		}
		if len(records) == 0 && reflect.DeepEqual(s.feed.Place(), s.stored.Place) {
			s.job.Advance(0)
			continue
		}
		if err := s.target.refresh(ctx); err != nil {
			return err
		}

		err = s.storeTogether(ctx, records)
		if s.mayBeOutOfOrder(err) && !secondTry {
			secondTry = true
			if err := s.readAgain(ctx); err != nil {
				return err
			}
			continue
		}
		if isRejection(err) {
			err = s.storeOneByOne(ctx, records)
		}
		if err != nil {
			return err
		}
		secondTry = secondTry && len(records) == 0
		s.job.Advance(len(records))
	}
	return nil
}

func (s *session) openFeed(ctx context.Context) (err error) {
	s.feed, err = feed.Open(ctx, s.job, s.Topic, s.stored.Place, feed.Options{SkipExpired: s.SkipExpired, Order: s.orderOf})
	return err
}

// mayBeOutOfOrder reports whether err is a clash between two rows that may come from reading too early.
// The partitions show their shares of a source's newest transaction at slightly different moments.
func (s *session) mayBeOutOfOrder(err error) bool {
	uniqueForeignOrExclusion := []string{"23505", "23503", "23P01"}
	clash := slices.ContainsFunc(uniqueForeignOrExclusion, func(code string) bool { return postgres.HasCode(err, code) })
	return clash && len(s.feed.Place().Offsets) > 1
}

func (s *session) readAgain(ctx context.Context) error {
	if err := connect.Sleep(ctx, time.Second); err != nil {
		return err
	}
	return s.openFeed(ctx)
}

func placeOf(r *brock.Record) string { return fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset) }
