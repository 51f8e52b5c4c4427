package groups

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// slotOf picks the log of a group, or of a transaction with no group. It must never change.
func slotOf(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) % meta.GroupLogs) }

// route is one kind of request to a log's leader. Between nodes a request is its route's id and then its fields.
type route[Q, A any] struct {
	id byte
	// repeatable says that serving the request twice does no harm.
	repeatable bool
	serve      func(*leader, context.Context, *Q) (*A, error)
	question   func(*codec, *Q)
	answer     func(*codec, *A)
	// answerBytes, if set, is the memory that the answer takes. Without it, the request's own size bounds that.
	answerBytes func(*leader, *Q) int64
}

var (
	pollRoute = route[pollRequest, Polled]{
		id: 1, repeatable: true, serve: (*leader).poll, question: codePollRequest, answer: codePolled,
	}
	heartbeatRoute = route[heartbeatRequest, []TopicPartition]{
		id: 2, repeatable: true, serve: (*leader).heartbeat, question: codeHeartbeat, answer: asJSON[[]TopicPartition],
	}
	// commitRoute and changeRoute differ only in whether a lost answer may be asked for again.
	commitRoute = route[change, []Commit]{
		id: 3, repeatable: true, serve: (*leader).change, question: codeChange, answer: asJSON[[]Commit],
	}
	changeRoute = route[change, []Commit]{
		id: 4, serve: (*leader).change, question: codeChange, answer: asJSON[[]Commit],
	}
	transactRoute = route[transact, transactAnswer]{
		id: 5, serve: (*leader).transact, question: codeTransact, answer: asJSON[transactAnswer],
	}
	listRoute = route[listRequest, []Listed]{
		id: 6, repeatable: true, serve: (*leader).list, question: asJSON[listRequest], answer: asJSON[[]Listed],
	}
	describeRoute = route[[]string, []Group]{
		id: 7, repeatable: true, serve: (*leader).describe, question: asJSON[[]string], answer: asJSON[[]Group],
		answerBytes: (*leader).describeBytes,
	}
	commitsRoute = route[string, []Commit]{
		id: 8, repeatable: true, serve: (*leader).commits, question: text[string], answer: asJSON[[]Commit],
		answerBytes: (*leader).commitsBytes,
	}
	locateRoute = route[struct{}, meta.NodeID]{
		id: 9, repeatable: true, serve: (*leader).locate, question: asJSON[struct{}], answer: asJSON[meta.NodeID],
	}
	takeStepRoute = route[takeStep, struct{}]{
		id: 10, repeatable: true, serve: (*leader).takeStep, question: codeTakeStep, answer: asJSON[struct{}],
	}
	openTransactionsRoute = route[struct{}, []KafkaTransaction]{
		id: 11, repeatable: true, serve: (*leader).openTransactions, question: asJSON[struct{}], answer: asJSON[[]KafkaTransaction],
		answerBytes: (*leader).openTransactionsBytes,
	}
	abortRoute = route[string, struct{}]{
		id: 12, serve: (*leader).abortTransaction, question: text[string], answer: asJSON[struct{}],
	}
	releasedRoute = route[struct{}, uint64]{
		id: 13, repeatable: true, serve: (*leader).lastReleased, question: asJSON[struct{}], answer: asJSON[uint64],
	}

	handlers = map[byte]func(context.Context, *leader, []byte) ([]byte, error){
		pollRoute.id:      pollRoute.handle,
		heartbeatRoute.id: heartbeatRoute.handle,
		commitRoute.id:    commitRoute.handle,
		changeRoute.id:    changeRoute.handle,
		transactRoute.id:  transactRoute.handle,
		listRoute.id:      listRoute.handle,
		describeRoute.id:  describeRoute.handle,
		commitsRoute.id:   commitsRoute.handle,
		awaitKeyRoute.id:  awaitKeyRoute.handle,
		locateRoute.id:    locateRoute.handle,

		takeStepRoute.id:         takeStepRoute.handle,
		openTransactionsRoute.id: openTransactionsRoute.handle,
		abortRoute.id:            abortRoute.handle,
		releasedRoute.id:         releasedRoute.handle,
	}
)

// call has the log's leader serve q, on this node or another.
func (r route[Q, A]) call(ctx context.Context, node *cluster.Node, slot int, q *Q) (a *A, err error) {
	err = node.CallService(ctx, cluster.ServiceCall{
		Log:        meta.Groups.Log(slot),
		Repeatable: r.repeatable,
		Local: func(ctx context.Context, s cluster.Service) error {
			l, err := s.(*coordinator).leading()
			if err != nil {
				return err
			}
			a, err = r.serve(l, ctx, q)
			return err
		},
		Encode: func() []byte {
			return encode(func(c *codec) {
				c.w.B = append(c.w.B, r.id)
				r.question(c, q)
			})
		},
		Decode: func(answer []byte) error {
			a = new(A)
			return decode(answer, func(c *codec) { r.answer(c, a) })
		},
	})
	return a, err
}

// handle is the other end of a call from another node.
func (r route[Q, A]) handle(ctx context.Context, l *leader, request []byte) ([]byte, error) {
	q := new(Q)
	if err := decode(request, func(c *codec) { r.question(c, q) }); err != nil {
		return nil, fmt.Errorf("read forwarded group request %d: %w", r.id, err)
	}
	if r.answerBytes != nil {
		release, err := l.all.reservePeerAnswer(ctx, r.answerBytes(l, q))
		if err != nil {
			return nil, err
		}
		defer release()
	}
	a, err := r.serve(l, ctx, q)
	if err != nil {
		return nil, err
	}
	return encode(func(c *codec) { r.answer(c, a) }), nil
}

// Handle serves a request that another node forwarded.
func (c *coordinator) Handle(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) == 0 {
		return nil, fmt.Errorf("read forwarded group request: %w", wire.ErrMalformed)
	}
	if handlers[request[0]] == nil {
		return nil, problem.New(problem.Unavailable,
			"the group's coordinator runs an older release that does not know request %d; finish the upgrade", request[0])
	}
	l, err := c.leading()
	if err != nil {
		return nil, err
	}
	// This node must know every topic change that the asking one knew.
	_, err = l.node.CurrentMetadata(ctx)
	if err != nil {
		return nil, err
	}
	return handlers[request[0]](ctx, l, request[1:])
}
