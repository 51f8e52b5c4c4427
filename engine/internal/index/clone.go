package index

import (
	"maps"
	"slices"
)

// Clone returns unsealed tables to which keys and receipts can be added without changing t.
func (t *Tables) Clone() *Tables {
	clone := *t
	clone.Keys.table = t.Keys.clone()
	clone.Receipts.table = t.Receipts.clone()
	return &clone
}

func (t *table) clone() table {
	return table{rowBytes: t.rowBytes, rows: slices.Clone(t.rows), places: maps.Clone(t.places)}
}
