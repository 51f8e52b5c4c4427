package kafka

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker/memory"
)

const (
	// maxProduceBytes is the most that Kafka takes in a request, and so the most that its clients send.
	maxProduceBytes = 100 << 20
	// maxProduceEntries bounds the topics and partitions of one produce request, together.
	maxProduceEntries = 1 << 15
	// produceEntryBytes is about the memory that it takes to answer one of them.
	produceEntryBytes = 512
	maxTopicNameBytes = 255
)

var errMalformedProduce = errors.New("the Produce request is malformed, or names too many partitions")

// produceRequest is what counts of a Produce.
type produceRequest struct {
	transactionalID string
	acks            int16
	topics          []sentTopic
}

type sentTopic struct {
	name    string
	batches []sentBatch
}

type sentBatch struct {
	partition int32
	// bytes is nil if the batch did not fit the request's buffer, and was passed over.
	bytes     []byte
	sizeBytes int64
}

// produceReader reads a Produce from the socket, and keeps only the batches that fit its buffer. kmsg would need the whole
// frame in memory, and allocates for every entry and tag that it announces. After a failure, each read gives zeros.
type produceReader struct {
	request  *request
	flexible bool
	// leftBytes is the part of the frame that is still unread.
	leftBytes int64
	// room is the part of the buffer that is still free.
	room    []byte
	entries int
	err     error
}

// readProduce reads the request's whole frame.
func (r *request) readProduce() (produceRequest, error) {
	size := min(r.sizeBytes, r.conn.server.cfg.MaxRequestBytes)
	// Waiting here for the stored form of the records too spares most requests a refusal later.
	if err := r.awaitMemory(2 * size); err != nil {
		return produceRequest{}, err
	}
	r.call.RequestMemory.Set(size)
	r.batches = memory.NewBuffer(int(size))
	if err := r.conn.allowReading(r.conn.server.cfg.ClientTimeout); err != nil {
		return produceRequest{}, err
	}

	in := produceReader{request: r, leftBytes: r.sizeBytes, room: r.batches.B[:size]}
	in.skip(fixedHeaderBytes)
	in.skip(in.stringLength()) // The client's id, which has the older form in every version.
	in.flexible = (&kmsg.ProduceRequest{Version: r.version}).IsFlexible()
	in.skipTags()
	var q produceRequest
	if r.version >= 3 {
		q.transactionalID = in.transactionalID()
	}
	q.acks = in.int16()
	in.int32() // The timeout. The server has its own.
	q.topics = make([]sentTopic, in.count())
	for i := range q.topics {
		q.topics[i] = in.topic()
	}
	in.skipTags()
	in.skip(in.leftBytes)
	return q, in.err
}

// transactionalID returns "" for none, and for one that is longer than any that can have a transaction.
func (in *produceReader) transactionalID() string {
	const maxBytes = 1 << 10
	length := in.stringLength()
	if length > maxBytes {
		in.skip(length)
		return ""
	}
	return string(in.take(int(length)))
}

func (in *produceReader) topic() (t sentTopic) {
	length := in.stringLength()
	if length > maxTopicNameBytes {
		in.fail(errMalformedProduce)
		return t
	}
	t.name = string(in.take(int(length)))
	t.batches = make([]sentBatch, in.count())
	for i := range t.batches {
		t.batches[i] = in.batch()
	}
	in.skipTags()
	return t
}

func (in *produceReader) batch() sentBatch {
	b := sentBatch{partition: in.int32()}
	b.sizeBytes = in.length()
	if b.sizeBytes > int64(len(in.room)) {
		in.skip(b.sizeBytes)
	} else if in.claim(b.sizeBytes) {
		b.bytes = in.room[:b.sizeBytes]
		in.room = in.room[b.sizeBytes:]
		_, in.err = io.ReadFull(in.request.conn.in, b.bytes)
	}
	in.skipTags()
	return b
}

// count reads the length of an array, and reserves memory for its entries.
func (in *produceReader) count() int {
	n := in.length()
	if n > int64(maxProduceEntries-in.entries) || n > in.leftBytes {
		in.fail(errMalformedProduce)
	}
	if in.err == nil {
		in.err = in.request.awaitMemory(in.request.call.RequestMemory.Bytes() + n*produceEntryBytes)
	}
	if in.err != nil {
		return 0
	}
	in.entries += int(n)
	return int(n)
}

func (in *produceReader) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

// claim reports whether the frame has n more bytes, which the caller must then read.
func (in *produceReader) claim(n int64) bool {
	if n > in.leftBytes {
		in.fail(errMalformedProduce)
	}
	if in.err != nil {
		return false
	}
	in.leftBytes -= n
	return true
}

func (in *produceReader) skip(n int64) {
	if in.claim(n) {
		_, in.err = in.request.conn.in.Discard(int(n))
	}
}

// take returns a few bytes, which are valid until the next read.
func (in *produceReader) take(n int) []byte {
	var b []byte
	if in.claim(int64(n)) {
		b, in.err = in.request.conn.in.Peek(n)
	}
	if in.err != nil {
		return make([]byte, n)
	}
	_, in.err = in.request.conn.in.Discard(n)
	return b
}

// ReadByte implements io.ByteReader.
func (in *produceReader) ReadByte() (byte, error) {
	b := in.take(1)
	return b[0], in.err
}

func (in *produceReader) int16() int16 { return int16(binary.BigEndian.Uint16(in.take(2))) }

func (in *produceReader) int32() int32 { return int32(binary.BigEndian.Uint32(in.take(4))) }

func (in *produceReader) uvarint() int64 {
	v, err := binary.ReadUvarint(in)
	if err != nil || v > maxProduceBytes {
		in.fail(errMalformedProduce)
		return 0
	}
	return int64(v)
}

// length reads that of bytes or of an array. Null counts as empty.
func (in *produceReader) length() int64 {
	if in.flexible {
		return max(in.uvarint()-1, 0)
	}
	return max(int64(in.int32()), 0)
}

func (in *produceReader) stringLength() int64 {
	if in.flexible {
		return in.length()
	}
	return max(int64(in.int16()), 0)
}

func (in *produceReader) skipTags() {
	if !in.flexible {
		return
	}
	for tags := in.uvarint(); tags > 0 && in.err == nil; tags-- {
		in.uvarint()
		in.skip(in.uvarint())
	}
}
