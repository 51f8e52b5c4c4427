package broker

import (
	"crypto/sha256"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/hooks"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// eventFactor is about how many copies of a body it takes to read its event.
const eventFactor = 4

// Webhook is one request of a sender.
type Webhook = hooks.Delivery

// Receiver takes the deliveries of one hook, until its Call ends. It needs no grant: a delivery's signature is its credential.
type Receiver struct {
	call *Call
	hook *meta.Hook
}

// Receiver looks a hook up. Do that before reading a body, which a stranger may have sent.
func (c *Call) Receiver(hook string) (Receiver, error) {
	current, err := c.metadata()
	if err != nil {
		return Receiver{}, err
	}
	found, err := current.Hook(hook)
	return Receiver{c, found}, err
}

// Accepted is a delivery that its sender need not repeat. Placed is unset for a handshake.
type Accepted struct {
	hooks.Event
	Placed
	Duplicate bool
}

// Receive verifies a delivery, and stores its event unless that is stored already.
func (r Receiver) Receive(delivery Webhook) (Accepted, error) {
	accepted, err := r.receive(delivery)
	r.call.broker.telemetry.HookDelivery(r.hook.Name, outcomeOf(accepted, err))
	return accepted, err
}

func (r Receiver) receive(delivery Webhook) (Accepted, error) {
	signed, err := hooks.Verify(r.hook, delivery, time.Now())
	if err != nil {
		return Accepted{}, err
	}
	topic, err := r.call.topic(r.hook.Topic)
	if err != nil {
		return Accepted{}, err
	}
	if err := r.call.RequestMemory.Grow(eventFactor * int64(len(delivery.Body))); err != nil {
		return Accepted{}, err
	}
	event := signed.Event(topic.MaxRecordBytes)
	if event.Handshake {
		return Accepted{Event: event}, nil
	}
	return r.store(topic, event)
}

func (r Receiver) store(topic *meta.Topic, event hooks.Event) (Accepted, error) {
	c := r.call
	id := r.idempotency(event)
	// A redelivery's body may differ, and so may its key and the partition that this leads to.
	if r.hook.KeyField != "" && topic.Partitions > 1 {
		placed, found := c.broker.node.FindReceipt(c.ctx(), topic, id)
		if found {
			return Accepted{Event: event, Placed: placed, Duplicate: true}, nil
		}
	}
	if err := topic.Check(&event.Record, func() string { return "the event" }); err != nil {
		return Accepted{}, err
	}
	produced, err := c.produce(cluster.Produce{Topic: topic, Records: []record.Input{event.Record}, Idempotency: &id})
	if err != nil {
		return Accepted{}, err
	}
	return Accepted{Event: event, Placed: produced.Records[0], Duplicate: produced.Duplicate}, nil
}

// idempotency names an event by its hook and id. The request's hash stays zero, so that another body is no conflict.
// No token's name holds a slash, so no client can take the key first. Its hash is stored, and can never change.
func (r Receiver) idempotency(event hooks.Event) cluster.Idempotency {
	sum := sha256.Sum256([]byte("hook/" + r.hook.Name + "\x00" + event.ID))
	return cluster.Idempotency{Key: [16]byte(sum[:]), MinWindow: hooks.RedeliveryWindow}
}

func outcomeOf(accepted Accepted, err error) string {
	switch {
	case problem.Is(err, problem.Unauthenticated):
		return "bad_signature"
	case err != nil:
		return "failed"
	case accepted.Handshake:
		return "handshake"
	case accepted.Duplicate:
		return "duplicate"
	}
	return "stored"
}
