package pgsource

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/connect/internal/checkpoint"
	"github.com/brocklog/brock/connect/internal/postgres"
)

const outOfSlots = "53400"

var notInSlotName = regexp.MustCompile(`[^a-z0-9_]`)

// slotName fits a source's name to PostgreSQL's rule for slots. A hash keeps apart the names that this makes alike.
func slotName(name string) string {
	const longest = 48
	plain := notInSlotName.ReplaceAllString(strings.ToLower(name), "_")
	if plain == name && len(name) <= longest {
		return "brock_" + name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("brock_%.*s_%x", longest, plain, hash[:4])
}

// slotState is a slot as PostgreSQL lists it.
type slotState struct {
	confirmed pglogrepl.LSN
	// lost says that PostgreSQL has removed WAL that the slot needs.
	lost bool
}

// readSlot returns nil if there is no slot.
func (s *source) readSlot(ctx context.Context, sql *pgx.Conn) (*slotState, error) {
	var slot slotState
	var here bool
	err := sql.QueryRow(ctx, `
		SELECT coalesce(confirmed_flush_lsn, '0/0')::text, wal_status IS NOT DISTINCT FROM 'lost', database IS NOT DISTINCT FROM current_database()
		FROM pg_replication_slots WHERE slot_name = $1`, s.slot).Scan(&slot.confirmed, &slot.lost, &here)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	case !here:
		return nil, fmt.Errorf("slot %s belongs to another database of this server; check the URL, or give this source another name", s.slot)
	}
	return &slot, nil
}

func (s *source) dropSlot(ctx context.Context, sql *pgx.Conn) error {
	slot, err := s.readSlot(ctx, sql)
	if slot != nil {
		_, err = sql.Exec(ctx, `SELECT pg_drop_replication_slot($1)`, s.slot)
	}
	return err
}

// checkSlot makes sure that the slot can go on exactly from the stored position. known says that a setup is stored,
// which happens before the slot is made.
func (se *session) checkSlot(ctx context.Context, known bool) error {
	slot, err := se.readSlot(ctx, se.sql)
	var problem string
	switch {
	case err != nil:
		return err
	case slot != nil && !known:
		problem = "exists, but this Brock has no position for it. If it feeds another Brock, give this source another name"
	case se.start.LSN == 0:
		return nil
	case slot == nil:
		problem = fmt.Sprintf("is gone, as after a failover or a restore, and the changes since %s with it", se.start.LSN)
	case slot.lost:
		problem = fmt.Sprintf("has lost the changes since %s, because it fell further behind than max_slot_wal_keep_size", se.start.LSN)
	case slot.confirmed > se.start.LSN:
		problem = fmt.Sprintf("is at %s, but Brock has the changes only up to %s: something else has read the slot, or Brock was restored from a backup", slot.confirmed, se.start.LSN)
	case se.system.XLogPos < se.start.LSN:
		problem = fmt.Sprintf("is on a server whose WAL ends at %s, before the changes that Brock has (%s): PostgreSQL was restored from a backup", se.system.XLogPos, se.start.LSN)
	default:
		return nil
	}
	return fmt.Errorf("replication slot %s %s; %s", se.slot, problem, se.startOver())
}

// openSlot makes the slot if there is none yet, and returns a snapshot if any table is still to be copied.
func (se *session) openSlot(ctx context.Context) (*snapshot, error) {
	switch {
	case se.start.LSN == 0:
		return se.firstSnapshot(ctx)
	case se.start.Copied < len(se.tables):
		return se.laterSnapshot(ctx)
	}
	return nil, nil
}

func (se *session) firstSnapshot(ctx context.Context) (*snapshot, error) {
	// An earlier session may have made the slot and ended before it stored where that starts.
	if err := se.dropSlot(ctx, se.sql); err != nil {
		return nil, err
	}
	snap, err := se.createSlot(ctx, se.slot, false)
	if err != nil {
		return nil, err
	}
	se.start.LSN = snap.lsn
	if err := se.log.Write(ctx, nil, checkpoint.Entry{Key: positionKey, Value: se.start}); err != nil {
		snap.close()
		return nil, err
	}
	return snap, nil
}

// laterSnapshot makes a slot for a moment, since only a new slot gives a snapshot whose place in the WAL is known.
func (se *session) laterSnapshot(ctx context.Context) (*snapshot, error) {
	name := "brock_snapshot_" + strings.ToLower(rand.Text())
	snap, err := se.createSlot(ctx, name, true)
	if err != nil {
		return nil, err
	}
	if err := pglogrepl.DropReplicationSlot(ctx, se.replication.PgConn(), name, pglogrepl.DropReplicationSlotOptions{}); err != nil {
		snap.close()
		return nil, err
	}
	return snap, nil
}

func (se *session) createSlot(ctx context.Context, name string, temporary bool) (*snapshot, error) {
	slow := time.AfterFunc(5*time.Second, func() { se.job.Note("waiting for PostgreSQL's open transactions to end, to take a snapshot") })
	defer slow.Stop()
	options := pglogrepl.CreateReplicationSlotOptions{Temporary: temporary, SnapshotAction: "EXPORT_SNAPSHOT"}
	created, err := pglogrepl.CreateReplicationSlot(ctx, se.replication.PgConn(), name, "pgoutput", options)
	if postgres.HasCode(err, outOfSlots) {
		return nil, errors.New("PostgreSQL has no free replication slot, and a snapshot needs one; drop one that is unused, " +
			"or restart PostgreSQL after raising the limit, as with: ALTER SYSTEM SET max_replication_slots = 20;") //nolint:staticcheck // It ends in SQL.
	}
	if err != nil {
		return nil, err
	}
	lsn, err := pglogrepl.ParseLSN(created.ConsistentPoint)
	if err != nil {
		return nil, err
	}
	return importSnapshot(ctx, se.database, created.SnapshotName, lsn)
}
