package pgsink

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/feed"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// position is how far a sink has got. It is a row of the table brock_sinks, in the schema of the sink's own table.
type position struct {
	feed.Place
	Table string `json:"table"`
	// SourceTable is the table of the first change event that the sink took.
	SourceTable string `json:"source_table,omitempty"`
	// TruncatedAt is the source's position of the last truncation. Whatever else comes from before it is void.
	TruncatedAt string `json:"truncated_at,omitempty"`
	// GoneBy is the highest gone_by of any event. Below it, an update may belong to a row that was rightly never stored.
	GoneBy string `json:"gone_by,omitempty"`
	// Version counts the row's updates.
	Version int64 `json:"version"`
}

func (s *session) positionsTable() string { return postgres.Quote(s.target.Schema, "brock_sinks") }

func (s *session) loadPosition(ctx context.Context) error {
	if err := s.createPositionsTable(ctx); err != nil {
		return err
	}
	err := s.conn.QueryRow(ctx, "SELECT position FROM "+s.positionsTable()+" WHERE name = $1", s.job.Name).Scan(&s.stored)
	if errors.Is(err, pgx.ErrNoRows) {
		s.stored = position{Table: s.target.String()}
		_, err = s.conn.Exec(ctx, "INSERT INTO "+s.positionsTable()+" VALUES ($1, $2)", s.job.Name, s.stored)
	}
	if err == nil && s.stored.Table != s.target.String() {
		return fmt.Errorf("sink %s writes to %s; give another name to a sink for %s", s.job.Name, s.stored.Table, s.target)
	}
	return err
}

func (s *session) createPositionsTable(ctx context.Context) error {
	var exists bool
	err := s.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", s.positionsTable()).Scan(&exists)
	if err != nil || exists {
		return err
	}
	statement := "CREATE TABLE " + s.positionsTable() + " (name text PRIMARY KEY, position jsonb NOT NULL)"
	_, err = s.conn.Exec(ctx, statement)
	switch {
	case postgres.HasCode(err, "42501"):
		role := postgres.Quote(s.conn.Config().User)
		return fmt.Errorf("role %s may not create the table for its offsets; run: %s; GRANT SELECT, INSERT, UPDATE ON %s TO %[1]s;", //nolint:staticcheck // It ends in SQL.
			role, statement, s.positionsTable())
	case postgres.HasCode(err, "42P07"), postgres.HasCode(err, "23505"), postgres.HasCode(err, "42710"):
		return nil // Another sink has just created it.
	}
	return err
}

// commit ends the open transaction, with next as the position. Comparing versions keeps two copies
// apart even where a connection pooler makes the advisory lock useless.
func (s *session) commit(ctx context.Context, next position) error {
	next.Version++
	update := "UPDATE " + s.positionsTable() + " SET position = $1 WHERE name = $2 AND (position ->> 'version')::bigint = $3"
	tag, err := s.conn.Exec(ctx, update, next, s.job.Name, s.stored.Version)
	if err != nil {
		return err
	}
	if tag.RowsAffected() != 1 {
		return connect.Temporary("something else has changed the position of sink %s", s.job.Name)
	}
	if _, err := s.conn.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	s.stored = next
	return nil
}
