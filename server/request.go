package server

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/internal/recordjson"
)

// request is the context that every handler gets. Only the handler's goroutine uses it.
// Its call, body and parsed records are valid until the handler returns.
type request struct {
	echo.Context
	server *Server
	// operation is nil outside the spec's routes.
	operation *operation
	call      *broker.Call

	parser     recordjson.Parser
	bodyBuffer *memory.Buffer
	// bodyRead says that the body has been read to its end.
	bodyRead bool
	// deflater is nil unless the answer has begun, compressed.
	deflater *deflater
}

var requests = sync.Pool{New: func() any {
	rq := new(request)
	rq.parser.Reserve = rq.reserve
	return rq
}}

func requestOf(c echo.Context) *request { return c.(*request) }

// withRequest gives a request its context, and turns an error or a panic into the answer.
func (s *Server) withRequest(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		rq := requests.Get().(*request)
		rq.Context = c
		rq.server = s
		defer rq.recycle()
		if err := rq.run(next); err != nil {
			rq.fail(err)
		}
		return nil
	}
}

// run runs the handler inside one call to the broker.
func (rq *request) run(handler echo.HandlerFunc) (err error) {
	rq.call = rq.server.broker.Begin(rq.Request().Context(), broker.Principal{})
	defer rq.endCall()
	defer func() {
		cause := recover()
		if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too.
			panic(cause)
		}
		if cause != nil {
			rq.server.log.Error("handler panicked", "route", rq.Path(), "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	return handler(rq)
}

func (rq *request) endCall() {
	rq.releaseBody()
	rq.call.End()
	rq.call = nil
}

func (rq *request) recycle() {
	*rq = request{parser: rq.parser}
	requests.Put(rq)
}

// reserve counts memory that is made from the request against the bound on bodies.
func (rq *request) reserve(bytes int64) error { return rq.call.RequestMemory.Grow(bytes) }

// reserveHead counts an unusually large request line and header. Call it before a wait, which keeps them alive for long.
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
	return rq.call.RequestMemory.GrowTo(int64(size))
}

// releaseBody ends the life of the body and of the records parsed from it.
// A handler calls it early if it goes on to wait, or to write a long answer.
func (rq *request) releaseBody() {
	if rq.bodyBuffer != nil {
		rq.parser.Reset()
		rq.bodyBuffer.Free()
		rq.bodyBuffer = nil
	}
	rq.call.RequestMemory.Release()
}

// header is Header.Get for a name in canonical form, without the cost of making it so.
func (rq *request) header(canonical string) string {
	if values := rq.Request().Header[canonical]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// onlyReads reports whether the request's method changes nothing.
func (rq *request) onlyReads() bool {
	method := rq.Request().Method
	return method == http.MethodGet || method == http.MethodHead
}
