package cluster

import (
	"bytes"
	"context"
	"errors"

	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// conditionalAppendOp is appendOp for a share with a KeyCondition. It needs VersionStrict.
var conditionalAppendOp = &operation[partition.Append, partition.Result]{
	kind: 12, serve: each(answerConditionalAppend), codec: conditionalAppendCodec{appendForm}, repeatable: appendOp.repeatable,
}

// maxLooks bounds how often one append looks its key up. A second look nearly always settles it.
const maxLooks = 16

// keyCondition returns the request's condition, or nil if it has none.
func (p *production) keyCondition() (*partition.KeyCondition, error) {
	if p.ExpectedKeyOffset == nil {
		return nil, nil
	}
	if !p.Topic.Keyed() {
		return nil, problem.Invalid("topic %s has no index of keys, which expected_key_offset needs; "+
			"create a topic with \"index_keys\":true or \"compact\":true", p.Topic.Name)
	}
	if len(p.Records) == 0 {
		return nil, problem.Invalid("expected_key_offset needs at least one record, whose key it is about")
	}
	key := p.Records[0].Key
	for i := range p.Records {
		if !bytes.Equal(p.Records[i].Key, key) {
			return nil, problem.Invalid("expected_key_offset needs records that share one key, but records[%d] has another than records[0]; "+
				"send each key in a request of its own", i)
		}
	}
	// The loop may still hold the condition after the request has given up.
	return &partition.KeyCondition{Key: bytes.Clone(key), Expected: *p.ExpectedKeyOffset}, nil
}

// checkNoStrayKeys refuses a condition that one partition cannot judge, unless the request repeats one that was stored.
func (p *production) checkNoStrayKeys(ctx context.Context, appends []*appendCall) error {
	if !p.Topic.StrayKeys {
		return nil
	}
	if p.Idempotency != nil {
		earlier := p.lookUp(ctx, appends, 0)[0]
		if earlier.err != nil || earlier.answer.Duplicate {
			return earlier.err
		}
	}
	return problem.Invalid("a Kafka client has put a key of topic %s outside its partition, so expected_key_offset cannot be checked; "+
		"copy the records to a topic with \"index_keys\":true, which refuses such keys", p.Topic.Name)
}

func answerConditionalAppend(s *responder, ctx context.Context, c *appendCall) error {
	for range maxLooks {
		r := s.host.Leading(c.log)
		if r == nil {
			return replica.ErrNotLeader
		}
		condition := *c.request.Key
		err := s.host.ReadFiles(c.log, func() (err error) {
			condition.Seen, err = sightKey(r.Store, condition.Key)
			return err
		})
		if err != nil {
			return err
		}
		try := appendOp.newCall(c.log, c.request)
		try.request.Key = &condition
		appendOp.serve(s, ctx, []*appendCall{try})
		if !errors.Is(try.err, partition.ErrLookAgain) {
			c.answer = try.answer
			return try.err
		}
	}
	return problem.New(problem.Unavailable, "the key %.200q keeps changing while expected_key_offset is checked; try again", c.request.Key.Key)
}

func sightKey(log *engine.Log, key []byte) (partition.KeySighting, error) {
	state := log.State()
	seen := partition.KeySighting{Offset: partition.NoOffset, Applied: state.Applied, End: state.End}
	heldBack, err := log.KeyHeldBack(key)
	if heldBack || err != nil {
		seen.InTransaction = heldBack
		return seen, err
	}
	seen.LastErasure = log.Erasures().Last
	newest, err := newestOfKey(log, key)
	for _, run := range newest.Runs {
		scan := run.Scanner()
		found := scan.Scan()
		if found && scan.Record.Kind != record.Tombstone {
			seen.Offset = scan.Record.Offset
		}
	}
	return seen, err
}

// conditionalAppendCodec sends each call's condition after the appends.
type conditionalAppendCodec struct {
	codec[partition.Append, partition.Result]
}

func (f conditionalAppendCodec) WriteRequests(w *wire.Writer, calls []*appendCall) {
	f.codec.WriteRequests(w, calls)
	for _, c := range calls {
		w.Bytes(c.request.Key.Key)
		w.Int(int64(c.request.Key.Expected))
	}
}

func (f conditionalAppendCodec) ReadRequests(r *wire.Reader) []*appendCall {
	calls := f.codec.ReadRequests(r)
	for _, c := range calls {
		c.request.Key = &partition.KeyCondition{Key: r.Bytes(), Expected: record.Offset(r.Int())}
	}
	return calls
}
