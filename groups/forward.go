package groups

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// slotOf picks the log of a group, or of a transaction with no group. It must never change.
func slotOf(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) % cluster.GroupLogs) }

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

	handlers = map[byte]func(context.Context, *leader, []byte) ([]byte, error){
		pollRoute.id:      pollRoute.handle,
		heartbeatRoute.id: heartbeatRoute.handle,
		commitRoute.id:    commitRoute.handle,
		changeRoute.id:    changeRoute.handle,
		transactRoute.id:  transactRoute.handle,
		listRoute.id:      listRoute.handle,
		describeRoute.id:  describeRoute.handle,
		commitsRoute.id:   commitsRoute.handle,
	}
)

func (r route[Q, A]) call(ctx context.Context, node *cluster.Node, slot int, q *Q) (a *A, err error) {
	err = node.OnGroupLeader(ctx, cluster.GroupCall{
		Slot:       slot,
		Repeatable: r.repeatable,
		Local: func(ctx context.Context, s cluster.Service) error {
			l, err := s.(*coordinator).leading()
			if err == nil {
				a, err = r.serve(l, ctx, q)
			}
			return err
		},
		Encode: func() []byte {
			return encode(func(c *codec) { c.w.B = append(c.w.B, r.id); r.question(c, q) })
		},
		Decode: func(answer []byte) error {
			a = new(A)
			return decode(answer, func(c *codec) { r.answer(c, a) })
		},
	})
	return a, err
}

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
	if _, err := l.node.Sync(ctx); err != nil {
		return nil, err
	}
	return handlers[request[0]](ctx, l, request[1:])
}

// asJSON carries plain data that is neither stored nor large.
func asJSON[T any](c *codec, v *T) {
	if c.reading {
		c.require(json.Unmarshal(c.r.Bytes(), v) == nil)
		return
	}
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	c.w.Bytes(b)
}

func codePollRequest(c *codec, q *pollRequest) {
	text(c, &q.Group)
	text(c, &q.Member)
	list(c, &q.Topics, text)
	optional(c, &q.cursor, codeCursor)
	c.bool(&q.Commit)
	c.bool(&q.Continues)
	// What is left of the wait travels, since clocks differ.
	left := max(time.Until(q.deadline), 0)
	if natural(c, &left); c.reading {
		q.deadline = time.Now().Add(left)
	}
	natural(c, &q.Budget.Records)
	natural(c, &q.Budget.Bytes)
	from := int(q.From.Kind)
	natural(c, &from)
	q.From.Kind = cluster.PositionKind(from)
	c.signed(&q.From.TimeMs)
	natural(c, &q.SessionTimeout)
	natural(c, &q.ProcessingTimeout)
	c.require(q.cursor != nil || !q.Continues)
	c.require(q.cursor.isAbsentOrOf(q.Group, q.Member))
	c.require(len(q.Topics) >= 1 && len(q.Topics) <= MaxTopics)
}

func codeTopicPartition(c *codec, tp *TopicPartition) {
	text(c, &tp.Topic)
	natural(c, &tp.Partition)
}

func codePolled(c *codec, p *Polled) {
	text(c, &p.Cursor)
	c.bool(&p.Urgent)
	list(c, &p.Assignment, codeTopicPartition)
	list(c, &p.Skipped, func(c *codec, s *Skipped) {
		codeTopicPartition(c, &s.TopicPartition)
		natural(c, &s.From)
		natural(c, &s.To)
	})
	list(c, &p.Slices, func(c *codec, s *cluster.Slice) {
		if c.reading {
			s.Partition.Topic = new(cluster.Topic)
		}
		text(c, &s.Partition.Topic.Name)
		natural(c, &s.Partition.Index)
		natural(c, &s.Count)
		natural(c, &s.SizeBytes)
		list(c, &s.Runs, codeRun)
	})
}

func codeHeartbeat(c *codec, q *heartbeatRequest) { pointee(codeCursor)(c, &q.cursor) }

func codeChange(c *codec, q *change) {
	text(c, &q.group)
	codeCommand(c, &q.cmd)
	switch q.cmd.(type) {
	case *commit, *reset, *leave, *deleteGroup:
	default:
		// The other entries are the leader's own decisions.
		c.require(false)
	}
}

func codeTransact(c *codec, e *transact) { e.code(c) }
