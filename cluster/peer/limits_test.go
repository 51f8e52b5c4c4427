package peer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func encode(frames ...frame) []byte {
	var b bytes.Buffer
	for _, f := range frames {
		_ = writeFrame(&b, f)
	}
	return b.Bytes()
}

func TestSurplusConnectionsAreClosed(t *testing.T) {
	server, client := start(t, Config{OnCall: echo}), start(t, Config{})
	for range maxSessions - 1 {
		server.sessions.acquire(0)
	}
	if _, err := client.Call(t.Context(), server.Addr(), Control, 0, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Call(t.Context(), server.Addr(), Request, 0, nil); !errors.Is(err, ErrNotSent) {
		t.Fatalf("got %v", err)
	}
}

func TestLargeFramesNeedRoomAndSmallOnesDoNot(t *testing.T) {
	got := make(chan int, 3)
	server := start(t, Config{OnMessage: func(_ []byte, _ Kind, payload []byte) { got <- len(payload) }})
	client := start(t, Config{})
	large := make([]byte, smallFrameBytes+1)

	server.largeFrames.acquire(maxLargeFrameBytes)
	client.Send(server.Addr(), Control, 0, large)
	client.Send(server.Addr(), Control, 0, large[1:])
	if _, err := client.Call(t.Context(), server.Addr(), Control, 0, large); !errors.Is(err, ErrBusy) {
		t.Fatalf("got %v", err)
	}
	server.largeFrames.release(maxLargeFrameBytes)
	client.Send(server.Addr(), Control, 0, large)
	if first, second := <-got, <-got; first != len(large)-1 || second != len(large) {
		t.Fatalf("got messages of %d and %d bytes", first, second)
	}
}

func TestPayloadsThatNobodyWantsAreNotAllocated(t *testing.T) {
	payload := make([]byte, maxPayloadBytes)
	s := newSession(start(t, Config{}), frame{})
	for typ, read := range map[frameType]func(io.Reader) error{
		frameAnswer: newLink(t.Context()).readReplies,
		frameCancel: func(r io.Reader) error { return s.serve(t.Context(), r) },
		frameHello:  func(r io.Reader) error { return s.serve(t.Context(), r) },
	} {
		stream := bytes.NewReader(encode(frame{typ: typ, id: 1, payload: payload}))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_ = read(stream)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > maxPayloadBytes/2 {
			t.Errorf("frame type %d took %d bytes", typ, allocated)
		}
	}
}

func TestRepeatedCallIDEndsTheSession(t *testing.T) {
	server := start(t, Config{OnCall: func(ctx context.Context, _ []byte, _ Kind, _ []byte) []byte { <-ctx.Done(); return nil }})
	call := frame{typ: frameCall, id: 7}
	err := newSession(server, frame{kind: Kind(Request)}).serve(t.Context(), bytes.NewReader(encode(call, call)))
	if errors.Is(err, io.EOF) {
		t.Fatal("both calls ran")
	}
}

func TestWarningsComeBackAfterTheirInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(logLines, 100)
		w := warnings{log: slog.New(slog.NewTextHandler(lines, nil)), loggedAt: map[warning]time.Time{}}
		for i := range 25 {
			w.aboutAnyone("message", string(rune('a'+i)), io.EOF)
			time.Sleep(warningInterval / 10)
		}
		if len(lines) != 3 {
			t.Fatalf("logged %d lines", len(lines))
		}
	})
}

// Whatever an admitted peer sends, to either end of a connection, all that it made the node hold is given back.
func FuzzSession(f *testing.F) {
	call := frame{typ: frameCall, id: 1, payload: []byte("payload")}
	f.Add(uint8(Request), encode(call, frame{typ: frameCancel, id: 1}, call, frame{typ: frameCancel, id: 2}))
	f.Add(uint8(Control), encode(call, frame{typ: frameMessage, payload: make([]byte, smallFrameBytes+1)})[:100])
	f.Add(uint8(Copy), encode(frame{typ: frameAnswer, id: 1}, frame{typ: frameBusy, id: 1}, frame{typ: frameWelcome}))
	f.Fuzz(func(t *testing.T, lane uint8, data []byte) {
		server := start(t, Config{OnCall: echo})
		s := newSession(server, frame{kind: Kind(Lane(lane) % laneCount)})
		_ = s.serve(t.Context(), bytes.NewReader(data))
		_ = server.Close()
		if held := server.calls.count + server.calls.bytes + server.largeFrames.count + server.largeFrames.bytes + len(s.cancels); held != 0 {
			t.Fatalf("%d is still held", held)
		}

		l := newLink(t.Context())
		l.addWaiting()
		_ = l.readReplies(bytes.NewReader(data))
	})
}
