package pgsource

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/checkpoint"
	"github.com/brocklog/brock/connect/internal/postgres"
)

// The entries of a source's checkpoint log.
const (
	setupKey    = "setup"
	positionKey = "position"
)

const stateFormat = 1

// setup is what a source reads and where it writes. It is stored at the start of each session.
type setup struct {
	Format   int    `json:"format"`
	Epoch    uint32 `json:"epoch"`
	SystemID string `json:"system_id"`
	Database string `json:"database"`
	Topic    string `json:"topic,omitempty"`
	// Tables is in the order in which they are copied.
	Tables []storedTable `json:"tables"`
}

// storedTable keeps the names under which a table was first seen, so that renaming it changes no topic or key.
type storedTable struct {
	OID      uint32   `json:"oid"`
	Schema   string   `json:"schema"`
	Name     string   `json:"name"`
	Key      []string `json:"key"`
	MemberID uint32   `json:"member_id"`
	Topic    string   `json:"topic"`
	TopicID  string   `json:"topic_id"`

	Partitions []partition `json:"partitions,omitempty"`
}

// position is how far a source has got. It is stored with each batch.
type position struct {
	// Every transaction that committed before LSN is stored. It is 0 until the slot exists.
	LSN pglogrepl.LSN `json:"lsn"`
	// So are the first Changes changes of the transaction that commits at Commit, which PostgreSQL will send again whole.
	Commit  pglogrepl.LSN `json:"commit,omitempty"`
	Changes uint64        `json:"changes,omitempty"`
	// The first Copied tables of the setup are copied, and the next one up to the key After, unless that is nil.
	Copied int      `json:"copied"`
	After  []string `json:"after,omitempty"`
}

// hasRowsOf reports whether any of the i-th table is in its topic.
func (p position) hasRowsOf(i int) bool { return i < p.Copied || (i == p.Copied && p.After != nil) }

// loadState takes over the position, or makes a first one.
func (se *session) loadState(ctx context.Context) (err error) {
	if se.system, err = pglogrepl.IdentifySystem(ctx, se.replication.PgConn()); err != nil {
		return err
	}
	if se.log, err = checkpoint.Open(ctx, se.job.Client, se.stateTopic()); err != nil {
		return err
	}
	// A process with the wrong URL must fail before it displaces the right one.
	if _, err := se.readSetup(ctx); err != nil {
		return err
	}
	if err := se.log.Claim(ctx); err != nil {
		return err
	}
	found, err := se.readSetup(ctx)
	if err != nil {
		return err
	}
	if !found {
		se.setup = setup{Format: stateFormat, Epoch: uint32(time.Now().Unix()), SystemID: se.system.SystemID, Database: se.system.DBName, Topic: se.Topic}
	} else if _, err := se.log.Read(ctx, positionKey, &se.start); err != nil {
		return err
	}
	return se.checkSlot(ctx, found)
}

func (se *session) readSetup(ctx context.Context) (found bool, err error) {
	se.setup = setup{}
	found, err = se.log.Read(ctx, setupKey, &se.setup)
	switch {
	case err != nil || !found:
	case se.setup.Format != stateFormat:
		err = fmt.Errorf("topic %s was written by a newer release of brock; use that one", se.stateTopic())
	case se.setup.SystemID != se.system.SystemID || se.setup.Database != se.system.DBName:
		err = fmt.Errorf("source %s reads database %s of another URL (system %s); check the URL, or give this source another name. If that database is gone, then %s",
			se.job.Name, se.setup.Database, se.setup.SystemID, se.startOver())
	case se.setup.Topic != se.Topic:
		err = fmt.Errorf("source %s writes to %s; keep --topic as it was, or give this source another name", se.job.Name, cmp.Or(se.setup.Topic, "a topic for each table"))
	}
	return found, err
}

// adoptTables brings the setup, the publication and the topics in line with the tables that were asked for.
func (se *session) adoptTables(ctx context.Context, wanted []*postgres.Table) error {
	if err := se.listTables(wanted); err != nil {
		return err
	}
	if err := se.findTopics(ctx); err != nil {
		return err
	}
	published, err := se.publish(ctx, wanted)
	if err != nil {
		return err
	}
	se.setup.Tables = nil
	for i, t := range se.tables {
		memberID := published.members[t.OID].ID
		if se.start.hasRowsOf(i) && memberID != t.stored.MemberID {
			return se.cannotContinue(t.Table, "has been out of the publication, so changes are missing")
		}
		switch {
		case !se.start.hasRowsOf(i):
			t.stored.Key = keyNames(t.Table)
		case i == se.start.Copied && !slices.Equal(t.stored.Key, keyNames(t.Table)):
			return se.cannotContinue(t.Table, "got another primary key during its snapshot")
		}
		if err := se.watchPartitions(ctx, t); err != nil {
			return err
		}
		t.index = i
		t.stored.MemberID = memberID
		se.setup.Tables = append(se.setup.Tables, t.stored)
	}
	return se.log.Write(ctx, nil, checkpoint.Entry{Key: setupKey, Value: se.setup}, checkpoint.Entry{Key: positionKey, Value: se.start})
}

func (se *session) cannotContinue(t *postgres.Table, why string) error {
	return fmt.Errorf("table %s %s. To copy it anew, run the source once without it; or, %s", t, why, se.startOver())
}

// listTables sets se.tables to the known tables that are still wanted, and then the new ones.
func (se *session) listTables(wanted []*postgres.Table) error {
	before := se.start
	for i, stored := range se.setup.Tables {
		at := slices.IndexFunc(wanted, func(t *postgres.Table) bool { return t.OID == stored.OID })
		if at >= 0 {
			se.tables = append(se.tables, &table{Table: wanted[at], stored: stored})
			continue
		}
		at = slices.IndexFunc(wanted, func(t *postgres.Table) bool { return t.Schema == stored.Schema && t.Name == stored.Name })
		if at >= 0 && before.hasRowsOf(i) {
			return se.cannotContinue(wanted[at], "was replaced by another of that name")
		}
		se.job.Note("warning: no longer following %s.%s", stored.Schema, stored.Name)
		if i < before.Copied {
			se.start.Copied--
		} else if i == before.Copied {
			se.start.After = nil
		}
	}
	for _, t := range wanted {
		if !slices.ContainsFunc(se.tables, func(known *table) bool { return known.OID == t.OID }) {
			topic := cmp.Or(se.Topic, notInTopicName.ReplaceAllString(se.job.Name+"."+t.String(), "_"))
			se.tables = append(se.tables, &table{Table: t, stored: storedTable{OID: t.OID, Schema: t.Schema, Name: t.Name, Topic: topic}})
		}
	}
	return nil
}

var notInTopicName = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

func (se *session) findTopics(ctx context.Context) (err error) {
	settings := brock.TopicSettings{Partitions: new(max(se.Partitions, 1)), MaxRecordBytes: new(int64(connect.LargestRecordBytes))}
	users := map[string]*table{}
	for i, t := range se.tables {
		if other := users[t.stored.Topic]; other != nil && se.Topic == "" {
			return fmt.Errorf("%s and %s would share the topic %s; pass --topic, whose keys name the table, or use two sources", other.Table, t.Table, t.stored.Topic)
		}
		users[t.stored.Topic] = t

		topic, err := connect.EnsureTopic(ctx, se.job.Client, t.stored.Topic, settings)
		if err != nil {
			return err
		}
		if se.start.hasRowsOf(i) && topic.ID != t.stored.TopicID {
			return se.cannotContinue(t.Table, "has lost its events, since topic "+topic.Name+" was deleted")
		}
		t.stored.TopicID = topic.ID
		t.maxRecordBytes = int(topic.MaxRecordBytes)
	}
	return nil
}

func keyNames(t *postgres.Table) []string {
	names := make([]string, len(t.Key))
	for i, column := range t.Key {
		names[i] = column.Name
	}
	return names
}
