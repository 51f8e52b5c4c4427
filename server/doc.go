// Package server is Brock's HTTP API: it implements, on Echo, the interface that
// package api generates from openapi.yaml.
//
// It owns what is HTTP about Brock: connections, routes, JSON, where a token is sent, and the
// mapping from a problem to a status and to advice. It reaches data only through package broker,
// which decides who may do what and bounds memory and waits. Handlers return errors from
// package problem, and never choose the status of a failure.
//
// A request passes through, in order: listener.go and conn.go, package http1 or net/http,
// request.go, guard.go, routes.go with auth.go, and its handler. body.go and decode.go
// read a body, answer.go writes an answer, and problem.go writes a failure.
//
// It is not an API for other programs, which use clients/go.
package server
