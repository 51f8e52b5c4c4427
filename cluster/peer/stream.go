package peer

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

const (
	handshakeTimeout = 5 * time.Second
	// writeTimeout bounds one socket buffer, not one frame, so a slow link still carries big frames.
	writeTimeout = 15 * time.Second

	tlsRecordBytes    = 16 << 10
	socketBufferBytes = 128 << 10
)

// stream is a TLS connection with a buffer on each side: the upper one packs small frames into one
// record, and the lower one packs records into one system call.
type stream struct {
	*tls.Conn
	socket *socket
	frames *bufio.Writer
}

// handshake authenticates conn. It leaves a deadline set for the greeting, which markEstablished clears.
func handshake(conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) (*stream, error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	sock := &socket{Conn: conn}
	secured := side(sock, config)
	if err := secured.Handshake(); err != nil {
		return nil, err
	}
	return &stream{Conn: secured, socket: sock, frames: bufio.NewWriterSize(secured, tlsRecordBytes)}, nil
}

// markEstablished gives the stream its socket buffers. It must be called before the stream is shared between goroutines.
func (s *stream) markEstablished() error {
	s.socket.in = bufio.NewReaderSize(s.socket.Conn, socketBufferBytes)
	s.socket.out = bufio.NewWriterSize(deadlineWriter{s.socket.Conn}, socketBufferBytes)
	return s.SetDeadline(time.Time{})
}

func (s *stream) write(f frame) error { return writeFrame(s.frames, f) }

func (s *stream) flush() error {
	if err := s.frames.Flush(); err != nil {
		return err
	}
	return s.socket.flush()
}

func (s *stream) writeNow(f frame) error {
	if err := s.write(f); err != nil {
		return err
	}
	return s.flush()
}

// socket has no buffers until the peer is admitted, so strangers cost little memory.
type socket struct {
	net.Conn
	in *bufio.Reader

	mu  sync.Mutex // TLS writes alerts from the reading goroutine
	out *bufio.Writer
}

func (s *socket) Read(p []byte) (int, error) {
	if s.in == nil {
		return s.Conn.Read(p)
	}
	return s.in.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		return s.Conn.Write(p)
	}
	return s.out.Write(p)
}

func (s *socket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		return nil
	}
	return s.out.Flush()
}

type deadlineWriter struct{ conn net.Conn }

func (w deadlineWriter) Write(p []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return w.conn.Write(p)
}
