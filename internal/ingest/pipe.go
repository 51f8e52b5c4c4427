package ingest

import (
	"bytes"
	"io"
	"time"
)

// lineArrivesBy reports whether the next line can be read without waiting past the deadline.
func (t *text) lineArrivesBy(deadline time.Time) bool {
	pipe, ok := t.src.(*pipeReader)
	if !ok {
		pipe = &pipeReader{src: t.src}
		t.src = pipe
	}
	for searched := 0; t.err == nil && searched <= maxItemBytes; {
		ahead := t.buf[t.pos+searched:]
		if searched == 0 && t.afterCR {
			ahead = bytes.TrimPrefix(ahead, []byte("\n"))
		}
		if bytes.ContainsAny(ahead, "\r\n") {
			return true
		}
		searched = len(t.buf) - t.pos
		if !pipe.readableBy(deadline) {
			return false
		}
		t.fill()
	}
	return true
}

// pipeReader can wait for a read with a deadline, whatever its source. It reads
// in the background only when asked, and otherwise passes reads straight on.
type pipeReader struct {
	src io.Reader
	// reading is open while a goroutine owns data and err, and nil if none was started.
	reading chan struct{}
	data    []byte
	err     error
}

func (p *pipeReader) readableBy(deadline time.Time) bool {
	if p.reading == nil {
		done := make(chan struct{})
		p.reading = done
		go func() {
			defer close(done)
			buf := make([]byte, steadyBufferBytes)
			n, err := p.src.Read(buf)
			p.data, p.err = buf[:n], err
		}()
	}
	// What is there already gets a moment to arrive, even after the deadline.
	select {
	case <-p.reading:
		return true
	case <-time.After(max(time.Until(deadline), time.Millisecond)):
		return false
	}
}

func (p *pipeReader) Read(into []byte) (int, error) {
	if p.reading == nil {
		return p.src.Read(into)
	}
	<-p.reading
	n := copy(into, p.data)
	p.data = p.data[n:]
	if len(p.data) > 0 {
		return n, nil
	}
	p.reading = nil
	return n, p.err
}
