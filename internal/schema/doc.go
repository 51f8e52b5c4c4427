// Package schema checks values against a topic's JSON Schema, with a bound on the work. It does no I/O: a $ref reaches
// only the schema itself and the drafts' own metaschemas, which are built in.
//
// The jsonschema library decides what a schema means, and words every violation. It cannot be interrupted, and it is slow beside the
// rest of a produce, so a value passes two things on its way there:
//
//  1. The shortcut reads the value's text once, and accepts it if it plainly meets the commonest keywords. It never refuses.
//  2. The estimate counts the steps that the library would take, and refuses a value that needs too many.
//
// Work is counted in steps and not timed, so every node gives the same answer. A step takes up to about half a microsecond.
package schema
