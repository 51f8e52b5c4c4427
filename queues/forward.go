package queues

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues/rules"
)

// logOf picks the log of a queue. It must never change.
func logOf(name string) meta.LogName {
	return meta.Queues.Log(int(crc32.ChecksumIEEE([]byte(name)) % uint32(meta.Queues.Logs)))
}

// none is an empty request or answer.
type none struct{}

// route is one kind of request to a log's leader. Between nodes a request is its route's id
// and then its JSON, and an answer is JSON, so the names of their fields cannot change.
type route[Q, A any] struct {
	id byte
	// once says that a lost answer must not be asked for again.
	once  bool
	serve func(*leader, context.Context, *Q) (*A, error)
}

var (
	putRoute = route[rules.Put, none]{id: 1, serve: func(l *leader, ctx context.Context, e *rules.Put) (*none, error) {
		return l.change(ctx, e)
	}}
	deleteRoute = route[rules.Delete, none]{id: 2, serve: func(l *leader, ctx context.Context, e *rules.Delete) (*none, error) {
		return l.change(ctx, e)
	}}
	settingsRoute = route[Target, Settings]{id: 3, serve: (*leader).settingsOf}
	describeRoute = route[Target, State]{id: 4, serve: (*leader).describe}
	namesRoute    = route[none, []string]{id: 5, serve: (*leader).names}
	receiveRoute  = route[receiveRequest, receiveAnswer]{id: 6, serve: (*leader).receive}
	settleRoute   = route[settleRequest, []string]{id: 7, serve: (*leader).settle}
	redriveRoute  = route[Target, int64]{id: 8, serve: (*leader).redrive, once: true}

	handlers = map[byte]func(context.Context, *leader, []byte) ([]byte, error){
		putRoute.id:      putRoute.handle,
		deleteRoute.id:   deleteRoute.handle,
		settingsRoute.id: settingsRoute.handle,
		describeRoute.id: describeRoute.handle,
		namesRoute.id:    namesRoute.handle,
		receiveRoute.id:  receiveRoute.handle,
		settleRoute.id:   settleRoute.handle,
		lettersRoute.id:  lettersRoute.handle,
		redriveRoute.id:  redriveRoute.handle,
	}
)

// call has the log's leader serve q, on this node or another.
func (r route[Q, A]) call(ctx context.Context, node *cluster.Node, log meta.LogName, q *Q) (a *A, err error) {
	err = node.CallService(ctx, cluster.ServiceCall{
		Log:        log,
		Repeatable: !r.once,
		Local: func(ctx context.Context, s cluster.Service) error {
			l, err := s.(*replica).leading()
			if err != nil {
				return err
			}
			a, err = r.serve(l, ctx, q)
			return err
		},
		Encode: func() []byte {
			if receive, ok := any(q).(*receiveRequest); ok {
				receive.Wait = max(0, time.Until(receive.deadline))
			}
			text, _ := json.Marshal(q) // No field can fail.
			return append([]byte{r.id}, text...)
		},
		Decode: func(answer []byte) error {
			a = new(A)
			return json.Unmarshal(answer, a)
		},
	})
	return a, err
}

// handle is the other end of a call from another node.
func (r route[Q, A]) handle(ctx context.Context, l *leader, request []byte) ([]byte, error) {
	q := new(Q)
	if err := json.Unmarshal(request, q); err != nil {
		return nil, fmt.Errorf("read forwarded queue request %d: %w", r.id, err)
	}
	a, err := r.serve(l, ctx, q)
	if err != nil {
		return nil, err
	}
	return json.Marshal(a)
}

// Handle serves a request that another node forwarded.
func (r *replica) Handle(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) == 0 || handlers[request[0]] == nil {
		return nil, problem.New(problem.Unavailable, "the queue's leader runs an older release that does not know the request; finish the upgrade")
	}
	l, err := r.leading()
	if err != nil {
		return nil, err
	}
	return handlers[request[0]](ctx, l, request[1:])
}
