package pgsource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/connect/internal/postgres"
)

const (
	oldestVersion         = 13
	insufficientPrivilege = "42501"
)

// checks gathers all that stands in a source's way, so that the user can fix it in one go.
type checks struct {
	sql *pgx.Conn
	// role is the user's name as SQL.
	role     string
	problems []error
}

// require notes a problem unless ok.
func (c *checks) require(ok bool, problem, fix string) {
	if !ok {
		c.problems = append(c.problems, fmt.Errorf("%s; %s", problem, fix))
	}
}

// NotReadyError lists what must be changed in PostgreSQL before a source can start. Each problem names its cure.
type NotReadyError struct{ Problems []error }

func (e NotReadyError) Error() string { return errors.Join(e.Problems...).Error() }

// preflight finds the tables, and changes nothing. It must come before the publication, because
// publishing a table that has no replica identity makes PostgreSQL refuse the application's own updates.
func (s *source) preflight(ctx context.Context, sql *pgx.Conn) ([]*postgres.Table, error) {
	c := &checks{sql: sql}
	if err := c.server(ctx); err != nil {
		return nil, err
	}
	var tables []*postgres.Table
	for _, name := range s.Tables {
		t, err := postgres.FindTable(ctx, sql, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(tables, func(other *postgres.Table) bool { return other.OID == t.OID }) {
			tables = append(tables, t)
		}
	}
	for _, t := range tables {
		if err := c.table(ctx, t); err != nil {
			return nil, err
		}
		if err := c.storage(ctx, t, tables); err != nil {
			return nil, err
		}
	}
	if err := c.publication(ctx, s.slot, tables); err != nil {
		return nil, err
	}
	if len(c.problems) > 0 {
		return nil, NotReadyError{c.problems}
	}
	return tables, nil
}

func (c *checks) server(ctx context.Context) error {
	var version int
	var walLevel string
	var replicates bool
	// Amazon RDS grants replication through a role of its own.
	err := c.sql.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int / 10000, current_setting('wal_level'), quote_ident(current_user),
			rolreplication OR rolsuper OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE'))
		FROM pg_roles WHERE rolname = current_user`).Scan(&version, &walLevel, &c.role, &replicates)
	if err != nil {
		return err
	}
	if version < oldestVersion {
		return fmt.Errorf("this is PostgreSQL %d, and a source needs %d or later", version, oldestVersion)
	}
	c.require(walLevel == "logical", "wal_level is "+walLevel, "restart PostgreSQL after: ALTER SYSTEM SET wal_level = logical;")
	c.require(replicates, "role "+c.role+" may not replicate", "run: ALTER ROLE "+c.role+" REPLICATION;")
	return nil
}

func (c *checks) table(ctx context.Context, t *postgres.Table) error {
	var usesSchema, reads, filtered, deferrable bool
	err := c.sql.QueryRow(ctx, `
		SELECT has_schema_privilege(relnamespace, 'USAGE'), has_table_privilege(oid, 'SELECT'), row_security_active(oid),
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND contype = 'p' AND condeferrable)
		FROM pg_class WHERE oid = $1`, t.OID).Scan(&usesSchema, &reads, &filtered, &deferrable)
	if err != nil {
		return err
	}
	generatedKey := slices.ContainsFunc(t.Key, func(column postgres.Column) bool { return column.Generated })
	addKey := "ALTER TABLE " + t.SQL() + " ADD PRIMARY KEY (…);"

	c.require(len(t.Key) > 0, t.String()+" has no primary key", "run: "+addKey)
	c.require(!deferrable, t.String()+" has a deferrable primary key, which cannot identify a row", "drop it, and run: "+addKey)
	c.require(!generatedKey, t.String()+" has a generated column in its primary key, which PostgreSQL does not publish", "drop the key, and run: "+addKey)
	c.require(usesSchema, "role "+c.role+" may not use schema "+t.Schema, "run: GRANT USAGE ON SCHEMA "+postgres.Quote(t.Schema)+" TO "+c.role+";")
	c.require(reads, "role "+c.role+" may not read "+t.String(), "run: GRANT SELECT ON "+t.SQL()+" TO "+c.role+";")
	c.require(!filtered, "row security would hide rows of "+t.String()+" from the snapshot", "run: ALTER ROLE "+c.role+" BYPASSRLS;")
	return nil
}

// publication checks that the source can bring its publication in line with the tables. If it cannot, someone
// else can do that for it, and the source's role need not own anything.
func (c *checks) publication(ctx context.Context, name string, tables []*postgres.Table) error {
	p, err := readPublication(ctx, c.sql, name)
	if err != nil {
		return err
	}
	oids := make([]uint32, len(tables))
	for i, t := range tables {
		oids[i] = t.OID
	}
	var allowed bool
	err = c.sql.QueryRow(ctx, `
		SELECT (SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class WHERE oid = ANY($2)) AND coalesce(
			(SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1),
			has_database_privilege(current_database(), 'CREATE'))`, name, oids).Scan(&allowed)
	if err != nil {
		return err
	}
	statement := p.statementFor(tables)
	c.require(statement == "" || allowed, "role "+c.role+" may not publish these tables", "as their owner or a superuser, run: "+statement+";")
	c.require(p.complete, "publication "+name+" does not pass on every change of its tables", "run: DROP PUBLICATION "+postgres.Quote(name)+";")
	return nil
}

// storage checks the table and each of its partitions, which are what writes to the WAL.
func (c *checks) storage(ctx context.Context, t *postgres.Table, all []*postgres.Table) error {
	rows, err := c.sql.Query(ctx, `
		SELECT c.oid, c.oid::regclass::text, c.relpersistence = 'p' OR c.relkind = 'p', c.relreplident = 'f',
			c.relreplident IN ('d', 'f') OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisreplident AND indisprimary)
		FROM pg_class c WHERE c.oid = $1 OR c.oid IN (SELECT relid FROM pg_partition_tree($1) WHERE isleaf) ORDER BY c.oid <> $1`, t.OID)
	if err != nil {
		return err
	}
	parts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		OID                      uint32
		SQL                      string
		Logged, Full, Identified bool
	}])
	if err != nil {
		return err
	}
	for i, part := range parts {
		c.require(part.Logged, part.SQL+" is not logged", "run: ALTER TABLE "+part.SQL+" SET LOGGED;")
		c.require(part.Identified, "the replica identity of "+part.SQL+" is not its primary key", "run: ALTER TABLE "+part.SQL+" REPLICA IDENTITY DEFAULT;")
		c.require(part.Full || !parts[0].Full, part.SQL+" would log less of a row than "+t.String()+" promises", "run: ALTER TABLE "+part.SQL+" REPLICA IDENTITY FULL;")
		listed := slices.ContainsFunc(all, func(other *postgres.Table) bool { return other.OID == part.OID })
		c.require(i == 0 || !listed, part.SQL+" is a partition of "+t.String(), "leave one of them out of --tables")
	}
	return nil
}
