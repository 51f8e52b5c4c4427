// Package http1 serves plain HTTP/1.1 requests for less than they cost through net/http,
// which starts a goroutine, moves several deadlines and makes about 2 KB of garbage for each.
//
// It takes only requests that leave nothing to interpret (see parseHead). At the first other one,
// malformed ones included, it hands the connection and the unread request to net/http for good.
// So it never refuses a request, and net/http alone decides the hard cases.
//
// A handler sees two differences. The request and its header are used again once the handler
// returns. The request's context is the connection's, and does not end with the handler.
//
// It is not an API for other programs.
package http1
