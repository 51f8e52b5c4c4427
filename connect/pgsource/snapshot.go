package pgsource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/change"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// snapshot is an open transaction that sees exactly what committed before lsn.
type snapshot struct {
	conn *pgx.Conn
	lsn  pglogrepl.LSN
	time time.Time
}

func importSnapshot(ctx context.Context, database *pgx.ConnConfig, name string, lsn pglogrepl.LSN) (*snapshot, error) {
	conn, err := postgres.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{conn: conn, lsn: lsn, time: time.Now()}
	literal, err := conn.PgConn().EscapeString(name)
	if err == nil {
		// With row_security off, a policy that would hide rows is an error.
		_, err = conn.Exec(ctx, "SET row_security = off; BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '"+literal+"'")
	}
	if err != nil {
		snap.close()
		return nil, err
	}
	return snap, nil
}

// close may be called twice.
func (s *snapshot) close() { postgres.Close(s.conn) }

// lock keeps a table as it is until the snapshot ends. TRUNCATE and some kinds of ALTER TABLE move a table to new
// files, in which an older snapshot sees no rows. If that has happened already, the snapshot is of no use.
func (s *snapshot) lock(ctx context.Context, t *table) error {
	if _, err := s.conn.Exec(ctx, "LOCK TABLE "+t.OwnRows()+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	var moved bool
	err := s.conn.QueryRow(ctx, `
		SELECT to_regclass($2) <> $1::oid OR EXISTS (
			SELECT FROM pg_class WHERE (oid = $1 OR oid IN (SELECT relid FROM pg_partition_tree($1::oid))) AND relfilenode <> pg_relation_filenode(oid))`,
		t.OID, t.SQL()).Scan(&moved)
	if err == nil && moved {
		return connect.Temporary("table %s was rewritten after the snapshot began, so another is needed", t.Table)
	}
	return err
}

// copyTables copies all that is left from the pending snapshot, and ends that.
func (r *reader) copyTables(ctx context.Context) error {
	for r.at.Copied < len(r.tables) {
		if err := r.copyTable(ctx, r.tables[r.at.Copied]); err != nil {
			return err
		}
	}
	r.pending.close()
	r.pending = nil
	r.box.flush()
	return nil
}

func (r *reader) copyTable(ctx context.Context, t *table) error {
	if err := r.pending.lock(ctx, t); err != nil {
		return err
	}
	result := r.queryRest(ctx, t)
	var l *layout
	var fields []int
	var cells row
	from := origin{position: change.Position{Epoch: r.setup.Epoch, LSN: uint64(r.pending.lsn)}, lsn: r.pending.lsn, time: r.pending.time}
	r.encoder.reset()
	groupBytes := 0
	for result.NextRow() {
		if l == nil {
			var err error
			if l, fields, err = r.layoutOfResult(ctx, t, result.FieldDescriptions()); err != nil {
				return err
			}
			cells = make(row, len(fields))
		}
		values := result.Values()
		for i, field := range fields {
			cells[i] = cell{text: values[field]}
		}
		if err := r.encoder.add(l, event{op: change.Read, origin: from, after: cells}); err != nil {
			return err
		}
		// Rows go to the outbox in small groups, to spare the copying of each one's key.
		groupBytes += recordBytes(&r.encoder.records[len(r.encoder.records)-1])
		if groupBytes >= r.box.maxBytes/32 {
			groupBytes = 0
			if err := r.putRows(ctx, l, cells); err != nil {
				return err
			}
		}
	}
	done, err := result.Close()
	if err != nil {
		return err
	}
	r.job.Note("read %d rows of %s", done.RowsAffected(), t.Table)
	r.at.Copied++
	r.at.After = nil
	return r.box.put(ctx, t.stored.Topic, r.encoder.records, r.at)
}

// queryRest asks for the rows that are not yet copied, in the order of their keys.
func (r *reader) queryRest(ctx context.Context, t *table) *pgconn.ResultReader {
	conn := r.pending.conn.PgConn()
	order := " ORDER BY " + strings.Trim(keyColumns(t), "()")
	if r.at.After == nil {
		r.job.Note("copying %s to topic %s", t.Table, t.stored.Topic)
		return conn.ExecParams(ctx, "SELECT * FROM "+t.OwnRows()+order, nil, nil, nil, nil)
	}
	r.job.Note("copying %s to topic %s, from after the key (%s)", t.Table, t.stored.Topic, strings.Join(r.at.After, ", "))
	query := fmt.Sprintf("SELECT * FROM %s WHERE %s > %s%s", t.OwnRows(), keyColumns(t), keyParameters(t, 1), order)
	return conn.ExecParams(ctx, query, r.lastCopiedKey(), keyTypes(t), nil, nil)
}

// layoutOfResult also returns each column's place in the result. It leaves out generated columns, as PostgreSQL's changes do.
func (r *reader) layoutOfResult(ctx context.Context, t *table, result []pgconn.FieldDescription) (l *layout, fields []int, err error) {
	var columns []column
	for i, field := range result {
		at := slices.IndexFunc(t.Columns, func(c postgres.Column) bool { return c.Name == field.Name })
		if at >= 0 && t.Columns[at].Generated {
			continue
		}
		columns = append(columns, column{name: field.Name, typeOID: field.DataTypeOID, isKey: slices.Contains(t.stored.Key, field.Name)})
		fields = append(fields, i)
	}
	l, err = r.newLayout(ctx, t, columns)
	return l, fields, err
}

// putRows puts the encoder's records in the outbox, with a position just after the row last.
func (r *reader) putRows(ctx context.Context, l *layout, last row) error {
	key, err := l.keyValues(last)
	if err != nil {
		return err
	}
	r.at.After = make([]string, len(key))
	for i, value := range key {
		r.at.After[i] = string(value)
	}
	defer r.encoder.reset()
	return r.box.put(ctx, l.table.stored.Topic, r.encoder.records, r.at)
}

func (r *reader) lastCopiedKey() [][]byte {
	values := make([][]byte, len(r.at.After))
	for i, value := range r.at.After {
		values[i] = []byte(value)
	}
	return values
}

// isCopied reports whether a row's key is in the copied part of its table. Only PostgreSQL knows how keys sort.
func (r *reader) isCopied(ctx context.Context, l *layout, cells row) (bool, error) {
	key, err := l.keyValues(cells)
	if err != nil {
		return false, err
	}
	query := fmt.Sprintf("SELECT %s <= %s", keyParameters(l.table, 1), keyParameters(l.table, 1+len(key)))
	types := slices.Repeat(keyTypes(l.table), 2)
	result := r.sql.PgConn().ExecParams(ctx, query, append(key, r.lastCopiedKey()...), types, nil, nil).Read()
	if result.Err != nil {
		return false, result.Err
	}
	return string(result.Rows[0][0]) == "t", nil
}

// keyColumns returns SQL such as ("region", "id").
func keyColumns(t *table) string {
	names := make([]string, len(t.Key))
	for i, column := range t.Key {
		names[i] = postgres.Quote(column.Name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// keyParameters returns SQL such as ($1 COLLATE "C", $2), which sorts as the key does.
func keyParameters(t *table, first int) string {
	parameters := make([]string, len(t.Key))
	for i, column := range t.Key {
		parameters[i] = fmt.Sprintf("$%d", first+i)
		if column.Collation != "" {
			parameters[i] += " COLLATE " + column.Collation
		}
	}
	return "(" + strings.Join(parameters, ", ") + ")"
}

func keyTypes(t *table) []uint32 {
	oids := make([]uint32, len(t.Key))
	for i, column := range t.Key {
		oids[i] = column.TypeOID
	}
	return oids
}
