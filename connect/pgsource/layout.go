package pgsource

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/brocklog/brock/connect/internal/change"
	"github.com/brocklog/brock/connect/internal/pgvalue"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// table is a table that the source follows.
type table struct {
	// Table is as the catalog had it at the session's start.
	*postgres.Table
	stored storedTable
	// index is its place in the setup.
	index          int
	maxRecordBytes int
}

// layout is a table's columns at one time, with the parts of its events that do not depend on the row.
type layout struct {
	table   *table
	columns []column
	// keyed is false if its changes do not say which row they belong to.
	keyed bool
	// sourceStart opens an event's source member.
	sourceStart []byte
	// tableMember names the table in a key, which every key of a shared topic does.
	tableMember []byte
	shared      bool
}

type column struct {
	name    string
	typeOID uint32
	isKey   bool

	pgvalue.Type
	// member is the name as JSON, and a colon.
	member []byte
}

// row has a cell for each column of a layout.
type row []cell

type cell struct {
	// text is nil for NULL.
	text  []byte
	state cellState
}

type cellState uint8

const (
	known cellState = iota
	// unlogged is a column of an old row, of which only the key was logged.
	unlogged
	// unchanged is a TOAST value that an update did not touch, and so did not log.
	unchanged
	// omitted is a value that does not fit a record.
	omitted
)

func (se *session) newLayout(ctx context.Context, t *table, columns []column) (l *layout, err error) {
	l = &layout{table: t, columns: columns, shared: se.Topic != ""}
	for i := range columns {
		c := &columns[i]
		if c.Type, err = se.types.Find(ctx, c.typeOID); err != nil {
			return nil, err
		}
		c.member = append(pgvalue.AppendString(nil, c.name), ':')
		l.keyed = l.keyed || c.isKey
	}
	quote := func(text string) []byte { return pgvalue.AppendString(nil, text) }
	id := change.Source{Name: se.job.Name, Schema: t.stored.Schema, Table: t.stored.Name}
	l.sourceStart = fmt.Appendf(nil, `,"source":{"connector":"postgresql","name":%s,"db":%s,"schema":%s,"table":%s`,
		quote(id.Name), quote(se.setup.Database), quote(id.Schema), quote(id.Table))
	l.tableMember = fmt.Appendf(nil, "%s:%s", quote(change.TableMember), quote(id.TableID()))
	return l, nil
}

// describe takes note of a table's columns. PostgreSQL sends them before its first change, and again once they have changed.
func (r *reader) describe(ctx context.Context, m *pglogrepl.RelationMessage) (err error) {
	at := slices.IndexFunc(r.tables, func(t *table) bool { return t.OID == m.RelationID })
	if at < 0 {
		return nil
	}
	key, err := r.loggedKey(ctx, r.tables[at], m)
	if err != nil {
		return err
	}
	columns := make([]column, len(m.Columns))
	for i, c := range m.Columns {
		columns[i] = column{name: c.Name, typeOID: c.DataType, isKey: slices.Contains(key, c.Name)}
	}
	r.layouts[m.RelationID], err = r.newLayout(ctx, r.tables[at], columns)
	return err
}

// loggedKey returns the primary key's columns, or nil if the table's changes do not carry them.
func (r *reader) loggedKey(ctx context.Context, t *table, m *pglogrepl.RelationMessage) ([]string, error) {
	var identity []string
	for _, c := range m.Columns {
		if c.Flags&1 != 0 {
			identity = append(identity, c.Name)
		}
	}
	if m.ReplicaIdentity == 'd' {
		return identity, nil
	}
	// Only the catalog says which of the logged columns are the key, and it may have moved on since this change.
	current := postgres.Table{OID: t.OID}
	if err := current.ReadColumns(ctx, r.sql); err != nil {
		return nil, err
	}
	for _, key := range [][]string{keyNames(&current), keyNames(t.Table), t.stored.Key} {
		missing := slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(identity, name) })
		if len(key) > 0 && !missing {
			return key, nil
		}
	}
	return nil, nil
}

// rowOf returns nil for no tuple. keyOnly says that PostgreSQL has put NULL for every other column.
func (l *layout) rowOf(tuple *pglogrepl.TupleData, keyOnly bool) row {
	if tuple == nil {
		return nil
	}
	cells := make(row, len(tuple.Columns))
	for i, c := range tuple.Columns {
		switch {
		case keyOnly && !l.columns[i].isKey:
			cells[i].state = unlogged
		case c.DataType == pglogrepl.TupleDataTypeToast:
			cells[i].state = unchanged
		default:
			cells[i].text = c.Data
		}
	}
	return cells
}

func (l *layout) sameKey(a, b row) bool {
	for i := range l.columns {
		if l.columns[i].isKey && !bytes.Equal(a[i].text, b[i].text) {
			return false
		}
	}
	return true
}

// keyValues returns a row's key in the order of the table's index.
func (l *layout) keyValues(cells row) ([][]byte, error) {
	values := make([][]byte, len(l.table.Key))
	for i, key := range l.table.Key {
		at := l.indexOf(key.Name)
		if at < 0 {
			return nil, fmt.Errorf("a change to %s lacks the column %s of its primary key", l.table.Table, key.Name)
		}
		values[i] = cells[at].text
	}
	return values, nil
}

func (l *layout) indexOf(name string) int {
	return slices.IndexFunc(l.columns, func(c column) bool { return c.name == name })
}
