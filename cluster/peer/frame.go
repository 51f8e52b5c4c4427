package peer

import (
	"encoding/binary"
	"fmt"
	"io"
)

const (
	// protocolVersion rises when an older node could no longer understand the frames.
	protocolVersion = 1

	headerBytes      = 14
	maxPayloadBytes  = 64 << 20
	maxGreetingBytes = 64 << 10
)

type frameType uint8

const (
	frameHello   frameType = iota + 1 // first from the dialler: kind is the lane, id the protocol version
	frameWelcome                      // the hello was accepted
	frameRefusal                      // the hello was refused, for the reason in the payload
	frameMessage
	frameCall
	frameCancel
	frameAnswer
	frameBusy    // the call was not run
	frameFailure // the call ran, but its answer cannot be delivered
)

// header precedes every payload: size (4 bytes), type (1), kind (1), id (8), big-endian.
type header struct {
	size int
	typ  frameType
	kind Kind
	id   uint64
}

type frame struct {
	typ     frameType
	kind    Kind
	id      uint64
	payload []byte
}

// reason is the text of a refusal or a failure, cut to a length that is fit for a log.
func (f frame) reason() error { return fmt.Errorf("%.500s", f.payload) }

func writeFrame(w io.Writer, f frame) error {
	var b [headerBytes]byte
	binary.BigEndian.PutUint32(b[:], uint32(len(f.payload)))
	b[4] = byte(f.typ)
	b[5] = byte(f.kind)
	binary.BigEndian.PutUint64(b[6:], f.id)
	if _, err := w.Write(b[:]); err != nil {
		return err
	}
	_, err := w.Write(f.payload)
	return err
}

func readHeader(r io.Reader, maxBytes int) (header, error) {
	var b [headerBytes]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return header{}, err
	}
	size := binary.BigEndian.Uint32(b[:])
	typ := frameType(b[4])
	if typ < frameHello || typ > frameFailure {
		return header{}, fmt.Errorf("unknown frame type %d", typ)
	}
	if int64(size) > int64(maxBytes) {
		return header{}, tooLarge(int64(size), maxBytes)
	}
	return header{size: int(size), typ: typ, kind: Kind(b[5]), id: binary.BigEndian.Uint64(b[6:])}, nil
}

func readPayload(r io.Reader, h header) (frame, error) {
	payload := make([]byte, h.size)
	if _, err := io.ReadFull(r, payload); err != nil {
		return frame{}, fmt.Errorf("read a frame of %d bytes: %w", h.size, err)
	}
	return frame{typ: h.typ, kind: h.kind, id: h.id, payload: payload}, nil
}

func skipPayload(r io.Reader, h header) error {
	_, err := io.CopyN(io.Discard, r, int64(h.size))
	return err
}

func readFrame(r io.Reader, maxBytes int) (frame, error) {
	h, err := readHeader(r, maxBytes)
	if err != nil {
		return frame{}, err
	}
	return readPayload(r, h)
}

func tooLarge(size int64, maxBytes int) error {
	return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxBytes)
}
