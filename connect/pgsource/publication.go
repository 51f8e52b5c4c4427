package pgsource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// publication is the list of tables whose changes PostgreSQL sends.
type publication struct {
	name   string
	exists bool
	// complete is false if it leaves out some kinds of change, rows or columns, or names partitions for their table.
	complete bool
	members  map[uint32]member
}

// member is a table's entry in a publication. A table that is taken out and put back gets another ID.
type member struct {
	Table, ID    uint32
	Schema, Name string
	Filtered     bool
}

func readPublication(ctx context.Context, sql *pgx.Conn, name string) (*publication, error) {
	p := &publication{name: name, complete: true, members: map[uint32]member{}}
	var oid uint32
	err := sql.QueryRow(ctx, `
		SELECT oid, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot AND NOT puballtables
		FROM pg_publication WHERE pubname = $1`, name).Scan(&oid, &p.complete)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.exists = true

	// Row filters and column lists are read through JSON, since versions before 15 lack those columns.
	rows, err := sql.Query(ctx, `
		SELECT r.prrelid, r.oid, n.nspname, c.relname, coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
		FROM pg_publication_rel r JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE r.prpubid = $1`, oid)
	if err != nil {
		return nil, err
	}
	members, err := pgx.CollectRows(rows, pgx.RowToStructByPos[member])
	for _, m := range members {
		p.members[m.Table] = m
		p.complete = p.complete && !m.Filtered
	}
	return p, err
}

// statementFor returns the statement that makes the publication list exactly these tables, or "" if it does.
func (p *publication) statementFor(tables []*postgres.Table) string {
	same := len(p.members) == len(tables)
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.OwnRows()
		same = same && p.members[t.OID].ID != 0
	}
	list := strings.Join(names, ", ")
	switch {
	case same:
		return ""
	case p.exists:
		return fmt.Sprintf("ALTER PUBLICATION %s SET TABLE %s", postgres.Quote(p.name), list)
	}
	return fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root = true)", postgres.Quote(p.name), list)
}

// publish brings the publication in line with the tables, and returns it as it then is.
func (se *session) publish(ctx context.Context, tables []*postgres.Table) (*publication, error) {
	p, err := readPublication(ctx, se.sql, se.slot)
	if err != nil {
		return nil, err
	}
	if !p.exists && se.start.LSN != 0 {
		return nil, fmt.Errorf("publication %s is gone, so changes are missing; %s", se.slot, se.startOver())
	}
	statement := p.statementFor(tables)
	if statement == "" {
		return p, nil
	}
	if _, err := se.sql.Exec(ctx, statement); err != nil {
		return nil, err
	}
	return readPublication(ctx, se.sql, se.slot)
}

// checkPublished ends the session if a table has been dropped, renamed or unpublished, of which the slot says
// nothing. The next session's checks then say what to do.
func (se *session) checkPublished(ctx context.Context) error {
	p, err := readPublication(ctx, se.sql, se.slot)
	if err != nil {
		return err
	}
	for _, t := range se.tables {
		m := p.members[t.OID]
		if !p.complete || m.ID != t.stored.MemberID || m.Schema != t.Schema || m.Name != t.Name {
			return connect.Temporary("table %s or its publication has changed", t.Table)
		}
		if err := se.watchPartitions(ctx, t); err != nil {
			return err
		}
	}
	return nil
}
