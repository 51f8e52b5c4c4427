package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/connect/internal/pgvalue"
)

// Table is a table as the catalog has it.
type Table struct {
	OID          uint32
	Schema, Name string
	Partitioned  bool
	Columns      []Column
	// Key is the primary key's columns, in the order of its index. It is empty if there is none.
	Key []Column
}

// Column is a column of a Table.
type Column struct {
	Name    string
	TypeOID uint32
	// Collation is the SQL name of the column's collation, or "" if its type has none.
	Collation string
	// Generated columns take no value, and AlwaysIdentity ones none in an update.
	Generated, AlwaysIdentity bool
	// KeyRank rises along the primary key, from 1. It is 0 for other columns.
	KeyRank int
}

// String is the name for people, and SQL the one for statements.
func (t *Table) String() string { return t.Schema + "." + t.Name }

// SQL returns the table's name for a statement.
func (t *Table) SQL() string { return Quote(t.Schema, t.Name) }

// OwnRows names the table's rows for a statement: with its partitions, but without tables that inherit from it.
func (t *Table) OwnRows() string {
	if t.Partitioned {
		return t.SQL()
	}
	return "ONLY " + t.SQL()
}

// FindTable looks up a table by a name as SQL would spell it. The schema defaults to public.
func FindTable(ctx context.Context, conn *pgx.Conn, name string) (*Table, error) {
	var parts []string
	err := conn.QueryRow(ctx, `SELECT parse_ident($1)`, name).Scan(&parts)
	if HasCode(err, "22023") || len(parts) > 2 {
		return nil, fmt.Errorf(`%q is not a table's name; give one like public.orders, or public."Order Lines"`, name)
	}
	if err != nil {
		return nil, err
	}
	t := &Table{Schema: "public", Name: parts[len(parts)-1]}
	if len(parts) == 2 {
		t.Schema = parts[0]
	}
	err = conn.QueryRow(ctx, `
		SELECT c.oid, c.relkind = 'p' FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p')`, t.Schema, t.Name).Scan(&t.OID, &t.Partitioned)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("database %s has no table %s; a name with capitals needs double quotes, as in SQL", conn.Config().Database, t)
	}
	if err != nil {
		return nil, err
	}
	return t, t.ReadColumns(ctx, conn)
}

// ReadColumns sets Columns and Key.
func (t *Table) ReadColumns(ctx context.Context, conn *pgx.Conn) error {
	rows, err := conn.Query(ctx, `
		SELECT a.attname, a.atttypid, coalesce(nullif(a.attcollation, 0)::regcollation::text, ''),
			a.attgenerated <> '', a.attidentity = 'a', coalesce(array_position(k.conkey, a.attnum), 0)
		FROM pg_attribute a LEFT JOIN pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'p'
		WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`, t.OID)
	if err != nil {
		return err
	}
	t.Columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Column])
	t.Key = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.KeyRank == 0 })
	slices.SortFunc(t.Key, func(a, b Column) int { return a.KeyRank - b.KeyRank })
	return err
}

// Types looks types up, and remembers them.
type Types struct {
	conn  *pgx.Conn
	known map[uint32]pgvalue.Type
}

// NewTypes returns an empty cache.
func NewTypes(conn *pgx.Conn) *Types { return &Types{conn, map[uint32]pgvalue.Type{}} }

// Find returns how values of a type are converted. A domain counts as its base type, and a dropped type as text.
func (ts *Types) Find(ctx context.Context, oid uint32) (pgvalue.Type, error) {
	if t, ok := ts.known[oid]; ok {
		return t, nil
	}
	var base, element uint32
	var delimiter string
	err := ts.conn.QueryRow(ctx, `
		SELECT typbasetype, CASE WHEN typinput = 'array_in'::regproc THEN typelem ELSE 0 END, typdelim::text
		FROM pg_type WHERE oid = $1`, oid).Scan(&base, &element, &delimiter)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return pgvalue.Type{}, err
	}

	t := pgvalue.Scalar(oid)
	switch {
	case base != 0:
		return ts.Find(ctx, base)
	case element != 0:
		elementType, err := ts.Find(ctx, element)
		if err != nil {
			return t, err
		}
		t = pgvalue.ArrayOf(elementType, delimiter[0])
	}
	ts.known[oid] = t
	return t, nil
}
