// Package hooks knows the senders of webhooks: how each signs a delivery, names its event and
// encodes its body. It turns a delivery that a hook's secret has signed into one record.
//
// It does no I/O and has no clock. The metadata stores the hooks, and the broker stores the records.
//
//  1. Nothing of a body is parsed before its signature has been verified, in constant time.
//  2. A signed delivery always gives an event, whatever its body is and whatever it lacks.
//  3. No error quotes a secret, a signature or any other part of a delivery.
package hooks
