package server

import (
	"net/http"
	"time"
)

// withHTTP2 makes the server speak HTTP/2 too: by ALPN under TLS, and otherwise to a
// client that starts with it. Each of its requests is bounded as an HTTP/1 connection is.
func (s *Server) withHTTP2() {
	s.http.Protocols = new(http.Protocols)
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetHTTP2(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	// What a connection buffers is outside the memory budget. By default that is 2 MiB for each.
	s.http.HTTP2 = &http.HTTP2Config{MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 512 << 10}
	routes := s.http.Handler
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			routes.ServeHTTP(w, r)
			return
		}
		s.connections.Add(1)
		defer s.connections.Add(-1)
		timed := timedStream{w, http.NewResponseController(w), 2 * s.cfg.ClientTimeout}
		routes.ServeHTTP(timed, r)
		// What is still buffered is written after the handler returns.
		_ = timed.control.SetWriteDeadline(time.Now().Add(timed.timeout))
	})
}

// timedStream times each write. An HTTP/2 client can stop reading one answer and
// keep its connection busy, so conn's timing would never drop it.
type timedStream struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
}

func (t timedStream) Unwrap() http.ResponseWriter { return t.ResponseWriter }

func (t timedStream) Write(b []byte) (written int, err error) {
	for err == nil && written < len(b) {
		err = t.timed(func() error {
			n, err := t.ResponseWriter.Write(b[written:min(len(b), written+writeStepBytes)])
			written += n
			return err
		})
	}
	return written, err
}

func (t timedStream) FlushError() error { return t.timed(t.control.Flush) }

func (t timedStream) timed(write func() error) error {
	if err := t.control.SetWriteDeadline(time.Now().Add(t.timeout)); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	// A deadline left running would reset a stream that is only waiting for records.
	return t.control.SetWriteDeadline(time.Time{})
}
