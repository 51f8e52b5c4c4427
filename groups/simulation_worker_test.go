package groups

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// worker is a client that follows the guide.
type worker struct {
	*sim
	name   string
	topics []*simTopic
	cursor *cursor

	leaving, stopped bool
	pausedUntil      time.Time
}

func (s *sim) hire() {
	s.start(fmt.Sprint("w", s.rand.Uint32()), pick(s, [][]*simTopic{s.topics, s.topics, s.topics[:1], s.topics[1:]}))
}

func (s *sim) start(name string, topics []*simTopic) {
	w := &worker{sim: s, name: name, topics: topics}
	s.workers = append(slices.DeleteFunc(s.workers, func(w *worker) bool { return w.stopped }), w)
	w.poll(false)
}

// act runs do once the worker is awake, if it is still alive then.
func (w *worker) act(delay time.Duration, do func()) {
	w.after(delay, func() {
		if w.now.Before(w.pausedUntil) {
			w.act(w.pausedUntil.Sub(w.now), do)
		} else if !w.stopped {
			do()
		}
	})
}

// call repeats a request until an answer comes, and takes whichever comes first.
func (w *worker) call(serve func(reply func(simAnswer)), then func(simAnswer)) {
	answered := false
	receive := func(a simAnswer) {
		if answered {
			return
		}
		answered = true
		if a.err == nil {
			then(a)
			return
		}
		code := problem.From(a.err).Code
		w.met[code]++
		switch {
		case code == problem.AlreadyCommitted:
			then(a)
		case !w.faults:
			w.t.Fatalf("%s did nothing wrong, and got: %v", w.name, a.err)
		case code == problem.MemberReplaced:
			w.stopped = true
		case code == problem.Fenced || code == problem.MemberExpired:
			w.cursor = nil
			w.poll(false)
		default:
			w.t.Fatal(a.err)
		}
	}
	var try func()
	try = func() {
		if !answered {
			w.send(func() { serve(func(a simAnswer) { w.send(func() { w.act(0, func() { receive(a) }) }) }) })
			w.act(300*time.Millisecond, try)
		}
	}
	try()
}

func (w *worker) poll(commit bool) {
	e := &updateMember{group: simGroup, member: w.name, cursor: w.cursor, commit: commit, sessionTimeout: 20 * time.Second, processingTimeout: 30 * time.Second}
	if w.faults {
		e.sessionTimeout, e.processingTimeout = 4*time.Second, time.Second
	}
	for _, t := range w.topics {
		e.topics = append(e.topics, subscribedTopic{t.ref(), []record.Offset{0}})
	}
	w.call(func(reply func(simAnswer)) { w.servePoll(e, reply) }, func(a simAnswer) {
		w.cursor = a.cursor
		w.act(w.upTo(200*time.Millisecond), w.process)
	})
}

func (w *worker) do(cmd command, then func()) {
	cur := w.cursor
	w.call(func(reply func(simAnswer)) { w.serve(cmd, cur, reply) }, func(simAnswer) { then() })
}

func (w *worker) process() {
	goOn := func() {
		if w.leaving {
			w.do(&leave{simGroup, w.name, w.cursor}, func() { w.stopped = true })
		} else {
			w.poll(false)
		}
	}
	if w.transactional {
		e := &transact{cursor: w.cursor, outputs: outputsOf(w.cursor)}
		if w.rand.IntN(3) == 0 {
			e.idempotency = new(cluster.Idempotency)
			binary.LittleEndian.PutUint64(e.idempotency.Key[:], w.rand.Uint64())
		}
		w.do(e, goOn)
		return
	}
	var positions []position
	for _, at := range w.cursor.parts {
		p := w.partition(at.topic, at.index)
		for offset := at.from; offset < at.next; offset++ {
			p.handle(offset)
		}
		positions = append(positions, position{Topic: topicRef{at.topic, string(at.topic), at.index + 1}, Index: at.index, Offset: at.next})
	}
	switch style := w.rand.IntN(6); {
	case w.leaving || style == 0:
		w.do(&commit{group: simGroup, cursor: w.cursor, whole: true}, goOn)
	case style == 1:
		w.do(&commit{group: simGroup, cursor: w.cursor, positions: positions}, goOn)
	default:
		w.poll(style != 2)
	}
}
