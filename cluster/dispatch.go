package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// hopelessAfter is how long most of a log's nodes must have been down before requests stop waiting for them.
const hopelessAfter = 2 * time.Second

// safeRepeatWindow is the shortest life of a receipt that is sure to outlast all the tries of one request.
const safeRepeatWindow = 2 * writeTimeout

// retry paces the tries of one request. Its patience counts from the first failure.
type retry struct {
	tries    int
	deadline time.Time
}

// again waits before the next try, or reports that there is none.
func (r *retry) again(ctx context.Context, n *Node) bool {
	if r.tries++; r.tries == 1 {
		r.deadline = time.Now().Add(patience)
	}
	return n.ctx.Err() == nil && time.Now().Before(r.deadline) && pause(ctx, time.Millisecond<<min(r.tries-1, 5))
}

// slow holds once in a request, when it has waited for longer than an election should take.
func (r *retry) slow() bool { return r.tries == 12 }

// dispatch takes each task to its log's leader, wherever that is or comes to be. Every error that it leaves is fit for a client.
func (n *Node) dispatch(ctx context.Context, kind taskKind, tasks ...*task) {
	var r retry
	for todo := tasks; ; {
		n.attempt(ctx, kind, todo, r.tries)
		var again []*task
		for _, t := range todo {
			if t.err != nil && n.worthRetrying(kind, t) {
				if again = append(again, t); r.slow() {
					n.rouse(t.log)
				}
			}
		}
		if todo = again; len(todo) == 0 || !r.again(ctx, n) {
			break
		}
	}
	for _, t := range tasks {
		if t.err != nil {
			t.err = n.explain(t.log, t.err, t.doubt)
		}
	}
}

func (n *Node) worthRetrying(kind taskKind, t *task) bool {
	if unknown(t.err) {
		t.doubt = t.doubt || kind.writes() && kind != taskLookUp
		if t.doubt && t.keepMs < safeRepeatWindow.Milliseconds() && kind != taskTrim {
			return false
		}
	} else if !errors.Is(t.err, ErrNotLeader) {
		return false
	}
	return !n.hopeless(t.log)
}

func unknown(err error) bool {
	return errors.Is(err, errNoAnswer) || problem.Is(err, problem.OutcomeUnknown)
}

// hopeless reports whether waiting for the log to have a leader is pointless.
func (n *Node) hopeless(log LogName) bool {
	p, exists := n.Metadata().placement(log)
	if !exists || p.Moving || n.transport == nil {
		return !exists
	}
	present := 0
	for _, id := range p.Replicas {
		if n.peers.upWithin(id.node(), hopelessAfter) {
			present++
		}
	}
	return len(p.Replicas) > 0 && present < majorityOf(len(p.Replicas))
}

// explain words the end of a request's tries.
func (n *Node) explain(log LogName, err error, doubt bool) error {
	m := n.Metadata()
	switch _, exists := m.placement(log); {
	case !exists:
		return errTopicDeleted
	case errors.Is(err, errStaleSplit):
		return err
	case doubt:
		return errWriteUnknown
	case !errors.Is(err, ErrNotLeader) && !unknown(err):
		return err
	case n.ctx.Err() != nil:
		return errStopping
	}
	return problem.New(problem.Unavailable, "%s has no leader that node %d can reach; try again, and see GET /v1/cluster for nodes that are down",
		m.describe(log), n.self())
}

var errTopicDeleted = problem.New(problem.TopicNotFound, "the topic has just been deleted")

// leaderOf returns the node that most likely leads the log.
func (n *Node) leaderOf(log LogName, hint NodeID, tries int) NodeID {
	self := n.self()
	if n.transport == nil {
		return self
	}
	if r := n.replicas.best(log); r != nil {
		s := r.status.Load()
		if s.leading {
			return self
		}
		// A replica that has been removed hears nothing more, so a hint outranks it.
		if s.leader != 0 && n.peers.up(s.leader.node()) && (hint == 0 || tries%2 == 0) {
			return s.leader.node()
		}
	}
	if last, ok := n.hints.Load(log); ok && tries == 0 {
		hint = last.(NodeID)
	}
	if hint != 0 && n.peers.willing(hint) {
		return hint
	}
	p, _ := n.Metadata().placement(log)
	if nodes := slices.DeleteFunc(nodesOf(p.all()), func(id NodeID) bool { return !n.peers.willing(id) }); len(nodes) > 0 {
		return nodes[tries%len(nodes)]
	}
	return self
}

// attempt makes one call to each leader's node, all at once.
func (n *Node) attempt(ctx context.Context, kind taskKind, tasks []*task, tries int) {
	if n.transport == nil {
		n.ask(ctx, n.self(), kind, tasks...)
		return
	}
	byNode := n.byLeader(tasks, tries)
	var asking sync.WaitGroup
	for node, some := range byNode {
		if len(byNode) == 1 {
			n.ask(ctx, node, kind, some...)
		} else {
			asking.Go(func() { n.ask(ctx, node, kind, some...) })
		}
	}
	asking.Wait()
	for _, t := range tasks {
		if t.err == nil && tries > 0 && kind < taskRead {
			n.hints.Store(t.log, t.node)
		}
	}
}

func (n *Node) byLeader(tasks []*task, tries int) map[NodeID][]*task {
	byNode := map[NodeID][]*task{}
	for _, t := range tasks {
		node := n.leaderOf(t.log, t.hint, tries)
		byNode[node] = append(byNode[node], t)
	}
	return byNode
}

// ask has one node, which may be this one, answer the tasks.
func (n *Node) ask(ctx context.Context, node NodeID, kind taskKind, tasks ...*task) {
	for _, t := range tasks {
		t.answer = answer{}
	}
	if node == n.self() {
		n.serve(ctx, kind, tasks)
	} else if err := n.forward(ctx, node, kind, tasks); err != nil {
		failAll(tasks, err)
	}
	for _, t := range tasks {
		t.node = node
	}
}

func (n *Node) forward(ctx context.Context, node NodeID, kind taskKind, tasks []*task) error {
	if kind != taskAwait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, writeTimeout+patience)
		defer cancel()
	}
	ctx, span := startSpan(ctx, "forward")
	defer span.End()
	size := 64
	for _, t := range tasks {
		size += len(t.data) + len(t.share.Run.Data) + 96
	}
	w := wire.Writer{B: append(make([]byte, 0, size), byte(kind))}
	writeTrace(ctx, &w)
	w.Len(len(tasks))
	for _, t := range tasks {
		t.question.write(&w)
	}
	lane := peer.Request
	if kind == taskPage || kind == taskExport {
		lane = peer.Copy
	}
	answers, err := n.call(ctx, node, lane, kindTasks, w.B)
	if err != nil {
		return err
	}
	r := wire.Reader{B: answers}
	for _, t := range tasks {
		t.answer.read(&r)
	}
	if r.Close() != nil {
		return errNoAnswer
	}
	return nil
}

func (n *Node) serveTasks(ctx context.Context, payload []byte) ([]byte, error) {
	r := wire.Reader{B: payload}
	kind := taskKind(r.Uint())
	ctx = readTrace(ctx, &r)
	tasks := readTasks(&r)
	if err := r.Close(); err != nil {
		return nil, err
	}
	n.serve(ctx, kind, tasks)
	size := 1
	for _, t := range tasks {
		size += len(t.bytes) + 32
		for _, run := range t.chunk.Runs {
			size += len(run.Data) + 16
		}
	}
	w := wire.Writer{B: make([]byte, 0, size)}
	for _, t := range tasks {
		t.answer.write(&w)
	}
	return w.B, nil
}
