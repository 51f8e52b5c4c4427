package pgsource

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// partition is one partition of a PostgreSQL table. File changes when it is truncated or rewritten.
type partition struct {
	OID  uint32 `json:"oid"`
	Name string `json:"name"`
	File uint32 `json:"file"`
}

// watchPartitions warns of what may have removed a table's rows with no event: PostgreSQL publishes
// nothing when one partition is dropped, detached or truncated. It remembers the partitions as they are now.
func (se *session) watchPartitions(ctx context.Context, t *table) error {
	if !t.Partitioned {
		return nil
	}
	rows, err := se.sql.Query(ctx, `
		SELECT relid::oid, relid::text, coalesce(pg_relation_filenode(relid), 0) FROM pg_partition_tree($1::oid) WHERE isleaf`, t.OID)
	if err != nil {
		return err
	}
	current, err := pgx.CollectRows(rows, pgx.RowToStructByPos[partition])
	if err != nil {
		return err
	}
	files := map[uint32]uint32{}
	for _, p := range current {
		files[p.OID] = p.File
	}

	var rewritten []string
	for _, p := range t.stored.Partitions {
		file, exists := files[p.OID]
		if !exists {
			se.job.Note("warning: partition %s has left %s, and no event removes its rows", p.Name, t.Table)
		} else if file != p.File {
			rewritten = append(rewritten, p.Name)
		}
	}
	// All of them change when the table itself is truncated, which is published.
	if len(rewritten) < len(t.stored.Partitions) {
		for _, name := range rewritten {
			se.job.Note("warning: partition %s of %s was truncated or rewritten; if truncated, no event removes its rows", name, t.Table)
		}
	}
	t.stored.Partitions = current
	return nil
}
