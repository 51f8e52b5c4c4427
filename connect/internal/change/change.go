// Package change defines the change event: what pgsource writes, and pgsink reads.
package change

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Op is the kind of an event, in Debezium's letters.
type Op string

// The kinds of event.
const (
	Read     Op = "r"
	Create   Op = "c"
	Update   Op = "u"
	Delete   Op = "d"
	Truncate Op = "t"
)

const (
	// TableMember is the member of a key that names the table, as SOURCE.schema.table, in a topic that tables share.
	TableMember = "__table"
	// PositionHeader holds the position of a tombstone, which has no value to hold it.
	PositionHeader = "brock-position"
)

// Position places an event among those of its source. Positions are in the same order as their texts.
type Position struct {
	// Epoch is the second at which the source was set up. One that is dropped and set up again may have lower LSNs.
	Epoch uint32
	// LSN is that of the transaction's commit, or of the snapshot.
	LSN uint64
	// Index rises within a transaction from above 0, which is what every row of a snapshot has.
	Index uint64
}

// Append appends the position's text, which has a fixed width.
func (p Position) Append(dst []byte) []byte {
	var raw [20]byte
	binary.BigEndian.PutUint32(raw[:], p.Epoch)
	binary.BigEndian.PutUint64(raw[4:], p.LSN)
	binary.BigEndian.PutUint64(raw[12:], p.Index)
	dst = hex.AppendEncode(dst, raw[:4])
	dst = append(dst, '-')
	dst = hex.AppendEncode(dst, raw[4:12])
	dst = append(dst, '-')
	return hex.AppendEncode(dst, raw[15:])
}

// Row is a row's values by column.
type Row map[string]jsontext.Value

// Event is what a sink needs of a change event.
type Event struct {
	Op     Op      `json:"op"`
	Before Row     `json:"before"`
	After  Row     `json:"after"`
	Source *Source `json:"source"`
	// Unchanged lists the TOAST columns that are left out of After because the update did not touch them.
	Unchanged []string `json:"unchanged"`
	// JSONNull lists the columns whose null in After is JSON's, and not SQL's.
	JSONNull []string `json:"json_null"`
	// GoneBy is set on a Create that has Unchanged columns: the row took a new key, and had lost that too by the time
	// the source looked for its values. A Delete of the key follows, at a position below this one.
	GoneBy string `json:"gone_by"`
}

// Source says where an event comes from.
type Source struct {
	Name     string `json:"name"`
	Schema   string `json:"schema"`
	Table    string `json:"table"`
	Position string `json:"position"`
}

// TableID names the event's table, as TableMember does.
func (s *Source) TableID() string { return s.Name + "." + s.Schema + "." + s.Table }

// Lenient accepts every JSON value that a record may hold.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Parse returns the event that a value holds, or nil if it is some other JSON.
func Parse(value []byte) *Event {
	var e Event
	if json.Unmarshal(value, &e, Lenient) != nil || e.Source == nil || e.Source.Table == "" {
		return nil
	}
	switch e.Op {
	case Read, Create, Update, Delete, Truncate:
		return &e
	}
	return nil
}

// SourceOf returns the source of the event that a value holds, or nil. It is cheaper than Parse.
func SourceOf(value []byte) *Source {
	var e struct {
		Source *Source `json:"source"`
	}
	if json.Unmarshal(value, &e, Lenient) != nil {
		return nil
	}
	return e.Source
}
