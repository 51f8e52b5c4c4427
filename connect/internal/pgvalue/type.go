// Package pgvalue converts between PostgreSQL's text form of a value and its JSON form in a change event.
// It does no I/O, and never parses a number, so no digit is lost.
//
// It expects the text of a session with DateStyle ISO, TimeZone UTC and bytea_output hex.
package pgvalue

import "github.com/jackc/pgx/v5/pgtype"

type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	kindJSON
	kindBytes
	kindTimestamp
	kindArray
)

// Type says how a column's values are converted. The zero Type is text.
type Type struct {
	kind kind
	// element and delimiter belong to an array.
	element   *Type
	delimiter byte
}

// Scalar returns the Type of anything but an array or a domain.
func Scalar(oid uint32) Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return Type{kind: kindNumber}
	case pgtype.BoolOID:
		return Type{kind: kindBool}
	case pgtype.JSONOID, pgtype.JSONBOID:
		return Type{kind: kindJSON}
	case pgtype.ByteaOID:
		return Type{kind: kindBytes}
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return Type{kind: kindTimestamp}
	}
	return Type{}
}

// ArrayOf returns the Type of an array.
func ArrayOf(element Type, delimiter byte) Type {
	return Type{kind: kindArray, element: &element, delimiter: delimiter}
}

// IsJSON reports whether the type is json or jsonb, whose values include a null of their own.
func (t Type) IsJSON() bool { return t.kind == kindJSON }

// nests reports whether a value's JSON form can itself be an array, and so be mistaken for a dimension.
func (t Type) nests() bool { return t.kind == kindJSON || t.kind == kindArray }
