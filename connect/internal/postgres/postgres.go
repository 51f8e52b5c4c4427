// Package postgres opens connections to PostgreSQL as the source and the sink need them, and reads its catalog.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
)

// settings fixes the text form of values, whatever the server, the database or the role has as its default. It lifts
// the time limits that would end a long snapshot, and has the server notice a client whose machine has vanished.
const settings = `
	SET client_encoding = 'UTF8'; SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres';
	SET bytea_output = 'hex'; SET extra_float_digits = 3; SET standard_conforming_strings = on;
	SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
	SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4`

// ParseURL reads a connection URL, or libpq's keywords and values.
func ParseURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own words may quote the password.
		return nil, errors.New("PostgreSQL's URL cannot be used; give one like postgres://user:password@host:5432/database, " +
			"with special characters percent-encoded, and check any certificate files that it names")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "brock"
	}
	return config, nil
}

// Connect opens a connection.
func Connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.PgConn().Exec(ctx, settings).ReadAll(); err != nil {
		Close(conn)
		return nil, err
	}
	return conn, nil
}

// Close ends a connection, without waiting long for a server that is gone.
func Close(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed in any case.
}

// Lock takes an advisory lock that lasts as long as the connection. It keeps a second copy of a job waiting.
func Lock(ctx context.Context, conn *pgconn.PgConn, what string) error {
	hash := fnv.New64a()
	hash.Write([]byte("brock " + what))
	// A replication connection takes no parameters.
	results, err := conn.Exec(ctx, fmt.Sprintf("SELECT pg_try_advisory_lock(%d)", hash.Sum64()>>1)).ReadAll()
	if err != nil {
		return err
	}
	if string(results[0].Rows[0][0]) != "t" {
		return connect.Temporary("another copy of %s is running", what)
	}
	return nil
}

// Classify marks err as temporary if it comes from an outage of PostgreSQL, or from a clash with another session.
func Classify(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// By class: connection, rollback, resources, operator and system. Then: object in use, lock not available,
		// and a server that is a standby, as during a failover.
		temporary := []string{"08", "40", "53", "57", "58", "55006", "55P03", "25006"}
		if slices.ContainsFunc(temporary, func(code string) bool { return strings.HasPrefix(refusal.Code, code) }) {
			return connect.Temporary("PostgreSQL: %w", err)
		}
		return err
	}
	if _, ok := errors.AsType[*brock.Error](err); ok {
		return err
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if network || connecting || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) {
		return connect.Temporary("PostgreSQL: %w", err)
	}
	return err
}

// HasCode reports whether err is PostgreSQL's, with this SQLSTATE.
func HasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}

// Quote returns a name, or a schema's and a table's, as SQL that can only be that name.
func Quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
