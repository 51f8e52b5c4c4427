package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker/memory"
)

const (
	// A frame is its size, and then that many bytes. A request begins with its key, version and correlation id.
	sizeBytes        = 4
	fixedHeaderBytes = 8

	// maxSignInBytes bounds a frame of a client that has yet to sign in.
	maxSignInBytes = 4 << 10
	// maxControlBytes bounds a request that carries no records.
	maxControlBytes = 2 << 20
	// decodedBytesPerByte is the most memory that one byte of such a request can take once it is decoded.
	decodedBytesPerByte = 32
	// stepBytes is how much a client must send, or take, within each timeout.
	stepBytes = 256 << 10
)

// header is what every request begins with.
type header struct {
	key           kmsg.Key
	version       int16
	correlationID int32
	clientID      string
}

// frame is a request's bytes. What is decoded from them may point into them.
type frame struct {
	bytes []byte
	// pooled is set if bytes are to be used again once the request has ended.
	pooled *memory.Buffer
}

func (f *frame) free() {
	if f.pooled != nil {
		f.pooled.Free()
	}
	*f = frame{}
}

// readAndStart refuses what it can before it reserves memory for the frame.
func (r *request) readAndStart() error {
	c := r.conn
	if err := c.allowReading(c.server.cfg.ClientTimeout); err != nil {
		return err
	}
	var prefix [sizeBytes]byte
	if _, err := io.ReadFull(c.in, prefix[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if err := r.findAPI(size); err != nil {
		return err
	}
	if limit := r.maxFrameBytes(); size > limit {
		return fmt.Errorf("a %s request of %d bytes is over the limit of %d", r.key.Name(), size, limit)
	}
	if !r.api.beforeSignIn {
		if err := c.session.check(r.call); err != nil {
			return err
		}
	}
	if err := r.readFrame(size); err != nil {
		return err
	}
	return r.api.start(r)
}

// findAPI looks at the start of the header, and leaves it unread.
func (r *request) findAPI(size int64) error {
	if r.conn.session.expectsBareToken {
		r.key = kmsg.SASLAuthenticate
		r.api = &bareTokenAPI
		return nil
	}
	if size < fixedHeaderBytes {
		return errors.New("the frame is too short for a request")
	}
	fixed, err := r.conn.in.Peek(fixedHeaderBytes)
	if err != nil {
		return err
	}
	in := kbin.Reader{Src: fixed}
	r.key = kmsg.Key(in.Int16())
	r.version = in.Int16()
	r.correlationID = in.Int32()
	r.api, err = apiFor(r.key, r.version)
	return err
}

func (r *request) maxFrameBytes() int64 {
	switch {
	case r.api.beforeSignIn:
		return maxSignInBytes
	case r.api.pipelined:
		return r.conn.server.cfg.MaxRequestBytes
	}
	return maxControlBytes
}

func (r *request) readFrame(size int64) error {
	if r.api.pipelined {
		// Waiting here for the stored form of the records too spares most requests a refusal later.
		if err := r.awaitMemory(2 * size); err != nil {
			return err
		}
		r.call.RequestMemory.Set(size)
		r.frame.pooled = memory.NewBuffer(int(size))
		r.frame.bytes = r.frame.pooled.B[:size]
	} else {
		if err := r.awaitMemory(size); err != nil {
			return err
		}
		r.frame.bytes = make([]byte, size)
	}
	for rest := r.frame.bytes; len(rest) > 0; {
		if err := r.conn.allowReading(r.conn.server.cfg.ClientTimeout); err != nil {
			return err
		}
		n, err := io.ReadFull(r.conn.in, rest[:min(len(rest), stepBytes)])
		if err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// awaitMemory makes the request count for that many bytes. While the node has none to spare, the client's requests wait unread.
func (r *request) awaitMemory(bytes int64) error {
	for {
		err := r.call.RequestMemory.GrowTo(bytes)
		if err == nil || r.conn.ctx.Err() != nil || time.Since(r.arrived) > r.conn.server.cfg.ClientTimeout {
			return err
		}
		// A hold that waits must not keep what the others wait for.
		r.call.RequestMemory.Release()
	}
}

// body reads the rest of the header, and returns what follows it.
func (r *request) body(flexible bool) ([]byte, error) {
	in := kbin.Reader{Src: r.frame.bytes[fixedHeaderBytes:]}
	if id := in.NullableString(); id != nil {
		r.clientID = *id
	}
	if flexible {
		kmsg.SkipTags(&in)
	}
	if !in.Ok() {
		return nil, errors.New("the request's header is malformed")
	}
	return in.Src, nil
}

// decode fills in the request's message.
func (r *request) decode(message kmsg.Request) error {
	if err := r.awaitMemory(int64(len(r.frame.bytes)) * decodedBytesPerByte); err != nil {
		return err
	}
	message.SetVersion(r.version)
	body, err := r.body(message.IsFlexible())
	if err != nil {
		return err
	}
	if err := message.ReadFrom(body); err != nil {
		return fmt.Errorf("the %s request is malformed: %w", r.key.Name(), err)
	}
	return nil
}

// write sends the answer in the request's version. It counts for the answer while the client takes it.
func (r *request) write(response kmsg.Response) error {
	response.SetVersion(r.version)
	buffer := memory.NewBuffer(answerSizeHint(response))
	defer buffer.Free()
	out := append(buffer.B, make([]byte, sizeBytes)...)
	out = kbin.AppendInt32(out, r.correlationID)
	// A client must be able to read ApiVersions before it knows the versions, so its header never has tags.
	if response.IsFlexible() && r.key != kmsg.ApiVersions {
		out = append(out, 0)
	}
	out = response.AppendTo(out)
	if out == nil {
		return fmt.Errorf("a field of the %s answer is too long for its version", r.key.Name())
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)-sizeBytes))
	r.call.AnswerMemory.Set(max(r.call.AnswerMemory.Bytes(), int64(len(out))))
	return r.conn.send(out)
}

func answerSizeHint(response kmsg.Response) (size int) {
	const partitionBytes, topicBytes = 64, 320
	fetched, isFetch := response.(*kmsg.FetchResponse)
	if !isFetch {
		return 0
	}
	for _, t := range fetched.Topics {
		size += topicBytes
		for i := range t.Partitions {
			size += partitionBytes + len(t.Partitions[i].RecordBatches)
		}
	}
	return size
}

func (c *conn) send(out []byte) error {
	for len(out) > 0 {
		if err := c.socket.SetWriteDeadline(time.Now().Add(2 * c.server.cfg.ClientTimeout)); err != nil {
			return err
		}
		n, err := c.socket.Write(out[:min(len(out), 4*stepBytes)])
		if err != nil {
			return err
		}
		out = out[n:]
	}
	return nil
}
