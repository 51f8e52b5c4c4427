// Package peer carries opaque messages and calls between the nodes of a cluster. It owns the
// connections, their authentication and their framing, and knows nothing of what the bytes mean.
// It is not API for other programs.
//
// Each (address, lane) has one TLS 1.3 connection, so that a bulk copy cannot delay a heartbeat.
// Both ends prove that they hold the key derived from the cluster secret.
//
// Messages on one connection arrive in order, at most once. When a connection breaks, what it still
// held is lost, and its last messages may be delivered after the first ones of its successor.
// A large message is also lost if the receiver has no room for it; limits.go has every such bound.
package peer
