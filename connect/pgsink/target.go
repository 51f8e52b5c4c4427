package pgsink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brocklog/brock/connect/internal/pgvalue"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// maxPrepared bounds the statements that are kept, of which each set of members in a record needs one.
const maxPrepared = 200

// target is the sink's table, and the statements that write to it.
type target struct {
	*postgres.Table
	conn  *pgx.Conn
	cache *postgres.Types

	// types follows Columns, and byName gives a column's place there.
	types  []pgvalue.Type
	byName map[string]int
	// prepared has the names of statements, by the shape of their write.
	prepared map[string]string
}

type action byte

const (
	upsert action = iota
	// update is for a row that lacks values, and so must not be inserted.
	update
	remove
	removeAll
)

// write is what one record does to the table.
type write struct {
	action action
	// columns are rising places in the table's Columns, and values their text, or nil for NULL.
	columns []int
	values  [][]byte
	// needsRow says that an update must find its row.
	needsRow bool
}

func findTarget(ctx context.Context, conn *pgx.Conn, name string) (*target, error) {
	table, err := postgres.FindTable(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	var allowed bool
	err = conn.QueryRow(ctx, `
		SELECT bool_and(has_table_privilege($1::oid, p)) AND has_schema_privilege($2, 'USAGE')
		FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p`, table.OID, table.Schema).Scan(&allowed)
	if err != nil {
		return nil, err
	}
	if !allowed {
		return nil, fmt.Errorf("role %s may not write to %s; run: GRANT USAGE ON SCHEMA %s TO %[1]s; GRANT SELECT, INSERT, UPDATE, DELETE ON %[4]s TO %[1]s;", //nolint:staticcheck // It ends in SQL.
			postgres.Quote(conn.Config().User), table, postgres.Quote(table.Schema), table.SQL())
	}
	t := &target{Table: table, conn: conn, cache: postgres.NewTypes(conn)}
	return t, t.refresh(ctx)
}

// refresh reads the columns again, so that the table can be altered under a running sink.
func (t *target) refresh(ctx context.Context) (err error) {
	before := t.Columns
	if err := t.ReadColumns(ctx, t.conn); err != nil {
		return err
	}
	switch {
	case len(t.Columns) == 0:
		return fmt.Errorf("table %s has been dropped", t)
	case len(t.Key) == 0:
		return fmt.Errorf("%s has no primary key; run: ALTER TABLE %s ADD PRIMARY KEY (…);", t, t.SQL()) //nolint:staticcheck // It ends in SQL.
	case t.types != nil && slices.Equal(before, t.Columns):
		return nil
	}

	for _, name := range t.prepared {
		if err := t.conn.PgConn().Deallocate(ctx, name); err != nil {
			return err
		}
	}
	t.prepared = map[string]string{}
	t.byName = map[string]int{}
	t.types = make([]pgvalue.Type, len(t.Columns))
	for i, column := range t.Columns {
		t.byName[column.Name] = i
		if t.types[i], err = t.cache.Find(ctx, column.TypeOID); err != nil {
			return err
		}
	}
	return nil
}

// queue adds a write to a batch.
func (t *target) queue(ctx context.Context, batch *pgconn.Batch, w *write) error {
	shape := []byte{byte(w.action)}
	for _, i := range w.columns {
		shape = append(shape, byte(i>>8), byte(i))
	}
	name, ok := t.prepared[string(shape)]
	if ok {
		batch.ExecPrepared(name, w.values, nil, nil)
		return nil
	}

	oids := make([]uint32, len(w.columns))
	for n, i := range w.columns {
		oids[n] = t.Columns[i].TypeOID
	}
	if len(t.prepared) == maxPrepared {
		batch.ExecParams(t.statement(w), w.values, oids, nil, nil)
		return nil
	}
	name = fmt.Sprintf("write_%d", len(t.prepared))
	if _, err := t.conn.PgConn().Prepare(ctx, name, t.statement(w), oids); err != nil {
		return err
	}
	t.prepared[string(shape)] = name
	batch.ExecPrepared(name, w.values, nil, nil)
	return nil
}

// statement returns the SQL of a write. An upsert tries the update first: INSERT … ON CONFLICT
// would refuse a record that changes some columns of a row, and leaves out others that are NOT NULL.
func (t *target) statement(w *write) string {
	var names, parameters, matches, assignments []string
	for n, i := range w.columns {
		column := t.Columns[i]
		name, parameter := postgres.Quote(column.Name), fmt.Sprintf("$%d", n+1)
		names = append(names, name)
		parameters = append(parameters, parameter)
		if column.KeyRank > 0 {
			matches = append(matches, name+" = "+parameter)
		} else if !column.AlwaysIdentity {
			assignments = append(assignments, name+" = "+parameter)
		}
	}
	where := " WHERE " + strings.Join(matches, " AND ")
	change := "UPDATE " + t.OwnRows() + " SET " + strings.Join(assignments, ", ") + where + " RETURNING 1"
	if len(assignments) == 0 {
		change = "SELECT 1 FROM " + t.OwnRows() + where
	}

	switch w.action {
	case removeAll:
		// Unlike TRUNCATE, this leaves the table readable meanwhile.
		return "DELETE FROM " + t.OwnRows()
	case remove:
		return "DELETE FROM " + t.OwnRows() + where
	case update:
		return change
	}
	return fmt.Sprintf("WITH found AS (%s) INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s WHERE NOT EXISTS (SELECT FROM found)",
		change, t.SQL(), strings.Join(names, ", "), strings.Join(parameters, ", "))
}
