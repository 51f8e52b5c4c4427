// Package recordjson converts between records and their JSON form in the API.
//
// Every produced byte passes through it once and every fetched byte once more,
// so it is written by hand: a Parser validates, compacts and unescapes a body in
// place, and an Encoder copies stored values straight into an answer. Fuzz tests
// hold both to a general JSON library.
//
// It checks form only. Limits that depend on a topic belong to package cluster.
package recordjson
