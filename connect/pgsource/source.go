package pgsource

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/checkpoint"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// Config says what to read, and where to put it.
type Config struct {
	URL string
	// Tables are names as SQL spells them.
	Tables []string
	// Topic, unless empty, takes the events of all tables. Otherwise each table has the topic NAME.schema.table.
	Topic string
	// Partitions is given to the topics that the source creates.
	Partitions int
	// OmitLargeValues leaves out, with a warning, values that do not fit a record. Otherwise they stop the source.
	OmitLargeValues bool
}

// source is what outlives a session.
type source struct {
	Config
	job      *connect.Job
	database *pgx.ConnConfig
	// slot names both the replication slot and the publication.
	slot string
	// batchBytes falls when the server, or a proxy, refuses a request as too large.
	batchBytes int
}

// Run runs a source until ctx ends, or with job.Once until it has caught up.
func Run(ctx context.Context, job *connect.Job, config Config) error {
	s, err := newSource(job, config)
	if err != nil {
		return err
	}
	return job.Run(ctx, func(ctx context.Context) error {
		err := s.runSession(ctx)
		if errors.Is(err, brock.ErrMemberReplaced) {
			// The lock in PostgreSQL decides which copy goes on.
			return connect.TemporaryError{Err: err}
		}
		return postgres.Classify(err)
	})
}

func newSource(job *connect.Job, config Config) (*source, error) {
	database, err := postgres.ParseURL(config.URL)
	if err != nil {
		return nil, err
	}
	return &source{Config: config, job: job, database: database, slot: slotName(job.Name), batchBytes: defaultBatchBytes}, nil
}

func (s *source) stateTopic() string { return s.job.Name + ".source-state" }

// startOver is the advice for a source that cannot go on.
func (s *source) startOver() string {
	return fmt.Sprintf("to start again with a new snapshot, run `brock source postgres %s --drop`, and empty whatever was built from the old events", s.job.Name)
}

// session is one attempt to work, from the stored position on.
type session struct {
	*source
	// sql sees the database as it is now. Once the goroutines have started, it is the reader's.
	sql         *pgx.Conn
	replication *pgx.Conn
	types       *postgres.Types
	system      pglogrepl.IdentifySystemResult

	log    *checkpoint.Log
	setup  setup
	start  position
	tables []*table
}

func (s *source) runSession(ctx context.Context) error {
	sql, err := postgres.Connect(ctx, s.database)
	if err != nil {
		return err
	}
	defer postgres.Close(sql)
	found, err := s.preflight(ctx, sql)
	if err != nil {
		return err
	}
	replication, err := s.connectForReplication(ctx)
	if err != nil {
		return err
	}
	defer postgres.Close(replication)

	se := &session{source: s, sql: sql, replication: replication, types: postgres.NewTypes(sql)}
	if err := se.loadState(ctx); err != nil {
		return err
	}
	if err := se.adoptTables(ctx, found); err != nil {
		return err
	}
	pending, err := se.openSlot(ctx)
	if err != nil {
		return err
	}
	if pending != nil {
		defer pending.close()
	}
	return se.stream(ctx, pending)
}

// connectForReplication also takes the source's lock, which so lasts exactly as long as its use of the slot.
func (s *source) connectForReplication(ctx context.Context) (*pgx.Conn, error) {
	config := s.database.Copy()
	config.RuntimeParams["replication"] = "database"
	conn, err := postgres.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := postgres.Lock(ctx, conn.PgConn(), "source "+s.job.Name); err != nil {
		postgres.Close(conn)
		return nil, err
	}
	return conn, nil
}

// stream runs the session's goroutines. Without job.Once it returns only an error.
func (se *session) stream(ctx context.Context, pending *snapshot) error {
	wal, err := startReplication(ctx, se.replication.PgConn(), se.slot, se.start.LSN)
	if err != nil {
		return err
	}
	box := newOutbox(se.batchBytes)
	written := make(chan struct{})

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := newReader(se, wal, box, pending).run(ctx); err != nil {
			return err
		}
		box.close()
		return nil
	})
	group.Go(func() error {
		if err := se.write(ctx, box, wal); err != nil {
			return err
		}
		close(written)
		return nil
	})
	group.Go(func() error { return wal.report(ctx, written) })
	return group.Wait()
}

// Drop removes a source's slot, publication and position. Its topics stay.
func Drop(ctx context.Context, job *connect.Job, url string) error {
	s, err := newSource(job, Config{URL: url})
	if err != nil {
		return err
	}
	return job.Run(ctx, func(ctx context.Context) error {
		// The slot goes first: it may be filling PostgreSQL's disk while Brock is away.
		if err := s.dropFromDatabase(ctx); err != nil {
			return postgres.Classify(err)
		}
		return checkpoint.Delete(ctx, job.Client, s.stateTopic())
	})
}

func (s *source) dropFromDatabase(ctx context.Context) error {
	sql, err := postgres.Connect(ctx, s.database)
	if err != nil {
		return err
	}
	defer postgres.Close(sql)
	if err := postgres.Lock(ctx, sql.PgConn(), "source "+s.job.Name); err != nil {
		return err
	}
	if err := s.dropSlot(ctx, sql); err != nil {
		return err
	}
	statement := "DROP PUBLICATION IF EXISTS " + postgres.Quote(s.slot)
	_, err = sql.Exec(ctx, statement)
	if postgres.HasCode(err, insufficientPrivilege) {
		s.job.Note("warning: the publication is another role's, which can remove it with: %s;", statement)
		return nil
	}
	return err
}
