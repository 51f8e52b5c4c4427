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
	// stepBytes is how much a client must take of an answer within each timeout.
	stepBytes = 1 << 20
)

// header is what every request begins with.
type header struct {
	sizeBytes     int64
	key           kmsg.Key
	version       int16
	correlationID int32
	clientID      string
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
	r.sizeBytes = int64(binary.BigEndian.Uint32(prefix[:]))
	if err := r.findAPI(); err != nil {
		return err
	}
	if limit := r.maxFrameBytes(); r.sizeBytes > limit {
		return fmt.Errorf("a %s request of %d bytes is over the limit of %d", r.key.Name(), r.sizeBytes, limit)
	}
	if !r.api.beforeSignIn {
		if err := c.session.check(r.call); err != nil {
			return err
		}
	}
	return r.api.start(r)
}

// findAPI looks at the start of the header, and leaves it unread.
func (r *request) findAPI() error {
	if r.conn.session.expectsBareToken {
		r.key = kmsg.SASLAuthenticate
		r.api = &bareTokenAPI
		return nil
	}
	if r.sizeBytes < fixedHeaderBytes {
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
		return maxProduceBytes
	}
	return maxControlBytes
}

func (r *request) readFrame() error {
	if err := r.awaitMemory(r.sizeBytes); err != nil {
		return err
	}
	if err := r.conn.allowReading(r.conn.server.cfg.ClientTimeout); err != nil {
		return err
	}
	r.frame = make([]byte, r.sizeBytes)
	_, err := io.ReadFull(r.conn.in, r.frame)
	return err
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
	in := kbin.Reader{Src: r.frame[fixedHeaderBytes:]}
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

// decode reads the frame into the request's message, which may point into it.
func (r *request) decode(message kmsg.Request) error {
	if err := r.readFrame(); err != nil {
		return err
	}
	if err := r.awaitMemory(r.sizeBytes * decodedBytesPerByte); err != nil {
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
		n, err := c.socket.Write(out[:min(len(out), stepBytes)])
		if err != nil {
			return err
		}
		out = out[n:]
	}
	return nil
}
