// Package push is the worker of the queues that push: it POSTs each record to an endpoint, signed as Standard Webhooks says.
// It owns a queue's push settings and their stored form, and knows a queue only as a queues.Feed.
//
//  1. Every connection is made by a Guard, to an address that it has just checked.
//  2. Every request ends within the queue's timeout, whatever the endpoint does.
//  3. Only an attempt that the endpoint took and failed is spent. While it is down, records wait.
//  4. No error, reason or metric holds a secret, a header's value, the URL's path, or any text from the endpoint.
//
// The parts:
//
//	allowlist.go, global.go   which hosts and addresses may be called
//	guard.go                  resolving and dialling under that list
//	settings.go               what a user sets, and how it is stored
//	endpoint.go               one request, and what its end means
//	pusher.go                 one queue's loop; window.go, outage.go and settler.go are its state
package push
