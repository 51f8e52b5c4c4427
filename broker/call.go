package broker

import (
	"context"
	"sync"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/schema"
)

// Call is one request, from Begin to End. One goroutine at a time may use it.
//
//  1. It sees one version of the metadata, which has every change that was acknowledged before Begin.
//  2. It has at most one wait.
//  3. End gives back all that it holds. Nothing that came from the Call may be used afterwards.
type Call struct {
	// RequestMemory counts the request's bytes and what is made of them. A listener
	// releases it early if it goes on to wait, or to write a long answer.
	RequestMemory memory.Hold
	// AnswerMemory counts what is read and encoded for the answer.
	AnswerMemory memory.Hold

	broker    *Broker
	principal Principal
	// tokenChecked says that this call has seen that the principal's token is not revoked.
	tokenChecked bool

	// client ends when the client leaves. Only a wait heeds it.
	client context.Context
	// detached is client without its end. It is nil until it is needed.
	detached context.Context
	// current is nil until the metadata is needed.
	current *meta.Metadata
	// records keeps the records that were read.
	records memory.Arena
	// schemas checks the records that are written.
	schemas schema.Checker
	// endWait is nil unless the call has a wait.
	endWait func()
}

var calls = sync.Pool{New: func() any { return new(Call) }}

// Begin starts a request of the principal. ctx carries its trace, and ends when its client leaves.
func (b *Broker) Begin(ctx context.Context, principal Principal) *Call {
	c := calls.Get().(*Call)
	c.broker = b
	c.principal = principal
	c.client = ctx
	c.RequestMemory = b.requests.Hold()
	c.AnswerMemory = b.answers.Hold()
	return c
}

// End gives back the call's memory, records and wait. Call it exactly once.
func (c *Call) End() {
	c.RequestMemory.Release()
	c.records.Free()
	c.AnswerMemory.Release()
	if c.endWait != nil {
		c.endWait()
	}
	*c = Call{}
	calls.Put(c)
}

// ctx is the context of all work but a wait. Such work has time limits of its own, and goes on when
// the client seems to have left: one that has closed only its half of the connection still wants its answer.
func (c *Call) ctx() context.Context {
	if c.detached == nil {
		c.detached = context.WithoutCancel(c.client)
	}
	return c.detached
}

// metadata asks a majority the first time, and refuses a principal whose token has been revoked.
func (c *Call) metadata() (*meta.Metadata, error) {
	if c.current != nil {
		return c.current, nil
	}
	current, err := c.broker.node.CurrentMetadata(c.ctx())
	if err != nil {
		return nil, err
	}
	if err := c.principal.checkNotRevoked(current); err != nil {
		return nil, err
	}
	c.current = current
	c.tokenChecked = true
	return current, nil
}

// topic looks a topic up. Check grants first, so that a refusal does not tell what exists.
func (c *Call) topic(name string) (*meta.Topic, error) {
	if err := meta.CheckName("topic", name); err != nil {
		return nil, err
	}
	current, err := c.metadata()
	if err != nil {
		return nil, err
	}
	return current.Topic(name)
}

// allowedTopic looks a topic up for a principal that has one of the actions on it.
func (c *Call) allowedTopic(name string, actions ...Action) (*meta.Topic, error) {
	if err := c.Require(name, actions...); err != nil {
		return nil, err
	}
	return c.topic(name)
}
