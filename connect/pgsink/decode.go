package pgsink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/change"
	"github.com/brocklog/brock/connect/internal/pgvalue"
	"github.com/brocklog/brock/connect/internal/postgres"
)

func reject(format string, args ...any) error {
	return connect.DataError{Err: fmt.Errorf(format, args...)}
}

// valueOf also takes JSON that was produced as bytes.
func valueOf(r *brock.Record) []byte {
	if r.Value != nil {
		return r.Value
	}
	return r.Bytes
}

// parseObject returns nil for anything but a JSON object.
func parseObject(text []byte) (row change.Row) {
	if json.Unmarshal(text, &row, change.Lenient) != nil {
		return nil
	}
	return row
}

// tombstone is what a record without a value says. Its table and position are empty unless a source gave them.
type tombstone struct {
	key             change.Row
	table, position string
}

func parseTombstone(r *brock.Record) tombstone {
	t := tombstone{key: parseObject(r.Key)}
	if name, ok := t.key[change.TableMember]; ok {
		_ = json.Unmarshal(name, &t.table) // Anything but a string names no table.
	}
	for _, header := range r.Headers {
		if header.Name == change.PositionHeader {
			t.position = header.Value
		}
	}
	return t
}

// wants reports whether the user asked for this table's events.
func (s *session) wants(table string) bool {
	return s.SourceTable == "" || table == "" || table == s.SourceTable || strings.HasSuffix(table, "."+s.SourceTable)
}

// orderOf puts the events of all partitions back in the source's order, which constraints between rows rely on.
// Any other record has no order, and so is taken as soon as it is at the head of its partition.
func (s *session) orderOf(r *brock.Record) string {
	if r.Tombstone {
		if t := parseTombstone(r); s.wants(t.table) {
			return t.position
		}
		return ""
	}
	if source := change.SourceOf(valueOf(r)); source != nil && s.wants(source.TableID()) {
		return source.Position
	}
	return ""
}

// decode returns what a record does to the table, which may be nothing, and notes in at what later records depend on.
func (s *session) decode(r *brock.Record, at *position) (*write, error) {
	if r.Tombstone {
		return s.decodeTombstone(r, at)
	}
	if event := change.Parse(valueOf(r)); event != nil {
		return s.decodeEvent(event, at)
	}
	row := parseObject(valueOf(r))
	if row == nil {
		return nil, reject("its value is not a JSON object")
	}
	return s.writeOf(upsert, row, nil)
}

// admit reports whether an event of this table and position is to be applied.
func (s *session) admit(table, sourcePosition string, at *position) (bool, error) {
	if !s.wants(table) {
		return false, nil
	}
	if at.SourceTable == "" {
		at.SourceTable = table
	}
	if table != "" && table != at.SourceTable {
		return false, reject("it comes from %s, and this sink takes %s; pass --source-table %[2]s to pass over the other tables", table, at.SourceTable)
	}
	// A truncation is in every partition, and is applied at its first sight. What the others hold before it is void.
	return sourcePosition == "" || sourcePosition > at.TruncatedAt, nil
}

func (s *session) decodeEvent(e *change.Event, at *position) (*write, error) {
	admitted, err := s.admit(e.Source.TableID(), e.Source.Position, at)
	if !admitted {
		return nil, err
	}
	switch e.Op {
	case change.Truncate:
		at.TruncatedAt = e.Source.Position
		return &write{action: removeAll}, nil
	case change.Delete:
		return s.writeOf(remove, e.Before, nil)
	}
	if e.GoneBy != "" {
		at.GoneBy = max(at.GoneBy, e.GoneBy)
		return nil, nil
	}

	// The old row, if it is logged whole, has the values that the new one leaves out. Otherwise only the table has them.
	partial := false
	for _, name := range e.Unchanged {
		value, logged := e.Before[name]
		_, stored := s.target.byName[name]
		switch {
		case logged && e.After != nil:
			e.After[name] = value
		case stored:
			partial = true
		}
	}
	if !partial {
		return s.writeOf(upsert, e.After, e.JSONNull)
	}
	w, err := s.writeOf(update, e.After, e.JSONNull)
	if err == nil {
		w.needsRow = e.Source.Position >= at.GoneBy
	}
	return w, err
}

// decodeTombstone deletes by the record's key. In a compacted topic, a tombstone is all that remains of a delete.
func (s *session) decodeTombstone(r *brock.Record, at *position) (*write, error) {
	t := parseTombstone(r)
	admitted, err := s.admit(t.table, t.position, at)
	if !admitted {
		return nil, err
	}
	if t.key == nil && r.Key != nil && len(s.target.Key) == 1 {
		t.key = change.Row{s.target.Key[0].Name: pgvalue.AppendString(nil, r.Key)}
	}
	w, err := s.writeOf(remove, t.key, nil)
	if err != nil && t.position != "" {
		// The table has another primary key than the source's, and the delete event has done the work.
		return nil, nil
	}
	return w, err
}

// writeOf converts a row's members to the values of columns. A delete takes only those of the key.
func (s *session) writeOf(a action, row change.Row, jsonNull []string) (*write, error) {
	w := &write{action: a}
	matched := 0
	for i, column := range s.target.Columns {
		value, ok := row[column.Name]
		if column.KeyRank > 0 && (!ok || value.Kind() == 'n') {
			return nil, reject("it has no value for %s, which is in the table's primary key", column.Name)
		}
		if !ok {
			continue
		}
		matched++
		if column.KeyRank == 0 && (a == remove || column.Generated) {
			continue
		}
		text, err := s.target.types[i].Text(value)
		if err != nil {
			return nil, reject("column %s: %w", column.Name, err)
		}
		if text == nil && slices.Contains(jsonNull, column.Name) {
			text = []byte("null")
		}
		w.columns = append(w.columns, i)
		w.values = append(w.values, text)
	}
	if matched < len(row) && a != remove && !s.IgnoreExtraFields {
		return nil, s.extraField(row)
	}
	return w, nil
}

func (s *session) extraField(row change.Row) error {
	var extra []string
	for name := range row {
		if _, ok := s.target.byName[name]; !ok {
			extra = append(extra, name)
		}
	}
	name := fmt.Sprintf("%.100s", slices.Min(extra))
	return reject("the table has no column %s; pass --ignore-extra-fields, or run: ALTER TABLE %s ADD COLUMN %[1]s …", postgres.Quote(name), s.target.SQL())
}
