// Package server is Brock's HTTP API: it implements, on Echo, the interface that
// package api generates from openapi.yaml.
//
// It owns what is HTTP about Brock: routes, JSON, the mapping from a problem's
// code to a status, who may call what, and the bounds on the memory, waits and
// connections that clients can hold. What a request means is decided below it,
// in packages groups and cluster. Handlers return errors from package problem
// and never choose the status of a failure.
//
// It is not an API for other programs, which use clients/go.
package server
