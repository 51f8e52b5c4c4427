package server

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// request is the context that every handler gets. It owns what the request
// holds (buffers, memory, a wait), and gives all of it back when the handler returns.
type request struct {
	echo.Context
	server *Server
	// operation is nil outside the spec's routes.
	operation *operation
	// token is the name of the caller's token, or "" without authentication.
	token string
	// caller is that token, or nil without authentication.
	caller *cluster.Token

	detached context.Context
	meta     *cluster.Metadata
	// parser reads records, which are valid until the handler returns.
	parser recordjson.Parser

	bodyBuffer *buffer
	bodyRead   bool // to its end
	bodyMemory hold
	// answerMemory counts the records that were read for the answer.
	answerMemory hold
	records      arena
	endWait      func()
}

var requests = sync.Pool{New: func() any {
	rq := new(request)
	rq.parser.Reserve = rq.reserve
	return rq
}}

func requestOf(c echo.Context) *request { return c.(*request) }

// own gives a request its context, and turns an error or a panic into the answer.
func (s *Server) own(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		rq := requests.Get().(*request)
		rq.Context, rq.server = c, s
		rq.bodyMemory.budget, rq.answerMemory.budget = s.bodies, s.answers
		defer rq.recycle()
		if err := rq.run(next); err != nil {
			rq.release()
			rq.fail(err)
		}
		return nil
	}
}

func (rq *request) run(handler echo.HandlerFunc) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too.
			panic(cause)
		} else if cause != nil {
			rq.server.log.Error("handler panicked", "route", rq.Path(), "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	return handler(rq)
}

// release gives back what the request holds. It may be called twice.
func (rq *request) release() {
	rq.releaseBody()
	rq.records.free()
	rq.answerMemory.release()
	if rq.endWait != nil {
		rq.endWait()
		rq.endWait = nil
	}
}

// releaseBody ends the life of the body and of the records parsed from it.
// A handler calls it early if it goes on to wait, or to write a long answer.
func (rq *request) releaseBody() {
	if rq.bodyBuffer != nil {
		rq.parser.Reset()
		rq.bodyBuffer.free()
		rq.bodyBuffer = nil
	}
	rq.bodyMemory.release()
}

func (rq *request) recycle() {
	rq.release()
	*rq = request{parser: rq.parser}
	requests.Put(rq)
}

// ctx does not end when the client stops sending, since one that has closed only its half of the
// connection still wants its answer. All work but a wait has a time limit of its own.
func (rq *request) ctx() context.Context {
	if rq.detached == nil {
		rq.detached = context.WithoutCancel(rq.Request().Context())
	}
	return rq.detached
}

// onlyReads reports whether the request's method changes nothing.
func (rq *request) onlyReads() bool {
	method := rq.Request().Method
	return method == http.MethodGet || method == http.MethodHead
}

// header is Header.Get for a name in canonical form, without the cost of making it so.
func (rq *request) header(canonical string) string {
	if values := rq.Request().Header[canonical]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// metadata holds every change that was acknowledged before the request began.
func (rq *request) metadata() (*cluster.Metadata, error) {
	if rq.meta == nil {
		meta, err := rq.server.node.Sync(rq.ctx())
		if err != nil {
			return nil, err
		}
		rq.meta = meta
	}
	return rq.meta, nil
}

func (rq *request) topic(name string) (*cluster.Topic, error) {
	if err := cluster.CheckName("topic", name); err != nil {
		return nil, err
	}
	meta, err := rq.metadata()
	if err != nil {
		return nil, err
	}
	return meta.Topic(name)
}

func (rq *request) partition(topic string, index int) (cluster.Partition, error) {
	t, err := rq.topic(topic)
	if err != nil {
		return cluster.Partition{}, err
	}
	return t.Partition(index)
}

// reserve counts memory that is made from the body against the bound on bodies.
func (rq *request) reserve(bytes int64) error { return rq.bodyMemory.grow(rq.ctx(), bytes) }

// wait takes one of the node's open waits until the handler returns. The context
// ends when the client leaves or the server stops. Call it at most once.
func (rq *request) wait() (context.Context, error) {
	s := rq.server
	if err := rq.reserveHead(); err != nil {
		return nil, err
	}
	if s.waits.Add(1) > int64(s.cfg.MaxWaits) {
		s.waits.Add(-1)
		return nil, problem.New(problem.Overloaded,
			"this node has its limit of %d long polls and streams open; try again shortly, or raise --max-waits", s.cfg.MaxWaits)
	}
	ctx, cancel := context.WithCancel(rq.Request().Context())
	unhook := context.AfterFunc(s.stopping, cancel)
	rq.endWait = func() {
		unhook()
		cancel()
		s.waits.Add(-1)
	}
	return ctx, nil
}

// reserveHead counts an unusually large request line and header, which a wait keeps alive for long.
func (rq *request) reserveHead() error {
	const (
		usualBytes = 16 << 10
		fieldBytes = 128 // what a map's entry adds to a name and a value
	)
	size := len(rq.Request().RequestURI)
	for name, values := range rq.Request().Header {
		for _, value := range values {
			size += len(name) + len(value) + fieldBytes
		}
	}
	if size <= usualBytes {
		return nil
	}
	return rq.reserve(int64(size))
}

// reserveEncoded makes the request count for at least the stored form of its records,
// which can be a hundred times its body. It refuses what is too large to store.
func (rq *request) reserveEncoded(parts ...cluster.Produce) error {
	var size int64
	for _, p := range parts {
		size += record.EncodedSize(p.Records)
	}
	if err := cluster.CheckEncodedSize(size); err != nil {
		return err
	}
	return rq.reserve(size - rq.bodyMemory.bytes)
}

// reserveDescription counts the memory that it takes to describe that many partitions, before any is asked.
func (rq *request) reserveDescription(partitions int) error {
	const bytesEach = 1 << 10
	return rq.answerMemory.grow(rq.ctx(), int64(partitions)*bytesEach)
}
