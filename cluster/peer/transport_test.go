package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

func start(t *testing.T, cfg Config) *Transport {
	t.Helper()
	if cfg.Listen == "" {
		cfg.Listen = "127.0.0.1:0"
	}
	if cfg.Secret == "" {
		cfg.Secret = "the cluster secret"
	}
	transport, err := Listen(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = transport.Close() })
	return transport
}

func echo(_ context.Context, greeting []byte, kind Kind, payload []byte) []byte {
	return fmt.Appendf(nil, "%s %d %s", greeting, kind, payload)
}

func connect(t *testing.T, to *Transport) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", to.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	server := start(t, Config{OnCall: echo})
	client := start(t, Config{Greeting: func() []byte { return []byte("n1") }})
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() {
			payload := bytes.Repeat([]byte{byte(i)}, i*i*10)
			got, err := client.Call(t.Context(), server.Addr(), Lane(i)%laneCount, Kind(i), payload)
			if err != nil || !bytes.Equal(got, echo(t.Context(), []byte("n1"), Kind(i), payload)) {
				t.Errorf("call %d: %d bytes, %v", i, len(got), err)
			}
		})
	}
	calls.Wait()
}

func TestMessagesArriveInOrder(t *testing.T) {
	const count = 5000
	got := make(chan string, count)
	server := start(t, Config{OnMessage: func(_ []byte, _ Kind, p []byte) { got <- string(p) }})
	client := start(t, Config{})
	for i := range count {
		if !client.Send(server.Addr(), Append, 0, fmt.Append(nil, i)) {
			t.Fatalf("message %d was dropped", i)
		}
	}
	for i := range count {
		if message := <-got; message != fmt.Sprint(i) {
			t.Fatalf("message %d is %s", i, message)
		}
	}
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) { l <- string(p); return len(p), nil }

func TestWrongSecretIsLoggedAtEachEnd(t *testing.T) {
	clientLog := make(logLines, 10)
	client := start(t, Config{Secret: "another", Logger: slog.New(slog.NewTextHandler(clientLog, nil))})
	// The dialler names each node that it cannot reach, once.
	for range 2 {
		serverLog := make(logLines, 10)
		server := start(t, Config{OnCall: echo, Logger: slog.New(slog.NewTextHandler(serverLog, nil))})
		began := time.Now()
		for lane := range laneCount {
			if _, err := client.Call(t.Context(), server.Addr(), lane, 0, nil); !errors.Is(err, ErrNotSent) {
				t.Fatalf("got %v", err)
			}
		}
		for log, peer := range map[logLines]string{serverLog: "127.0.0.1", clientLog: server.Addr()} {
			line := <-log
			repeated := len(log) > 0 && time.Since(began) < warningInterval
			if !strings.Contains(line, "BROCK_CLUSTER_SECRET") || !strings.Contains(line, peer) || repeated {
				t.Errorf("logged %q and %d more", line, len(log))
			}
		}
	}
}

func TestDiallerWithoutTheKeyIsNotAdmitted(t *testing.T) {
	server := start(t, Config{})
	other, err := tlsConfig("another")
	if err != nil {
		t.Fatal(err)
	}
	for _, certificates := range [][]tls.Certificate{nil, other.Certificates} {
		conn := tls.Client(connect(t, server), &tls.Config{InsecureSkipVerify: true, Certificates: certificates})
		_ = writeFrame(conn, frame{typ: frameHello, id: protocolVersion})
		if f, err := readFrame(conn, maxGreetingBytes); err == nil {
			t.Fatalf("got frame type %d", f.typ)
		}
	}
}

func TestOtherProtocolVersionIsRefused(t *testing.T) {
	server := start(t, Config{})
	conn := tls.Client(connect(t, server), server.tls)
	_ = writeFrame(conn, frame{typ: frameHello, id: protocolVersion + 1})
	f, err := readFrame(conn, maxGreetingBytes)
	if err != nil || f.typ != frameRefusal || !bytes.Contains(f.payload, []byte("upgrade")) {
		t.Fatalf("got %+v, %v", f, err)
	}
}

func TestRefusalReachesTheDialler(t *testing.T) {
	server := start(t, Config{Admit: func([]byte) error { return errors.New("another cluster") }})
	_, err := start(t, Config{}).Call(t.Context(), server.Addr(), Request, 0, nil)
	if !errors.Is(err, ErrNotSent) || !strings.Contains(err.Error(), "another cluster") {
		t.Fatalf("got %v", err)
	}
}

func TestIdleStrangersDoNotLockNodesOut(t *testing.T) {
	server := start(t, Config{OnCall: echo})
	oldest := connect(t, server)
	for range maxUnauthenticated {
		connect(t, server)
	}
	if _, err := start(t, Config{}).Call(t.Context(), server.Addr(), Request, 0, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("the oldest stranger got %v", err)
	}
}

func TestInterruptedCallEndsItsHandlerAndMayHaveRun(t *testing.T) {
	for _, how := range []string{"cancel", "reset", "close"} {
		t.Run(how, func(t *testing.T) {
			started, ended := make(chan struct{}), make(chan struct{})
			server := start(t, Config{OnCall: func(ctx context.Context, _ []byte, _ Kind, _ []byte) []byte {
				close(started)
				<-ctx.Done()
				close(ended)
				return nil
			}})
			client := start(t, Config{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			interrupt := map[string]func(){
				"cancel": cancel,
				"reset":  func() { client.Reset(server.Addr()) },
				"close":  func() { _ = server.Close() },
			}[how]
			go func() { <-started; interrupt() }()
			_, err := client.Call(ctx, server.Addr(), Request, 0, nil)
			if err == nil || errors.Is(err, ErrNotSent) || errors.Is(err, ErrBusy) {
				t.Fatalf("got %v", err)
			}
			<-ended
		})
	}
}

func TestCallAbandonedInTheQueueIsNeverSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release, ran := make(chan struct{}), make(chan Kind, 2)
	server := start(t, Config{
		Admit:  func([]byte) error { cancel(); <-release; return nil },
		OnCall: func(_ context.Context, _ []byte, kind Kind, _ []byte) []byte { ran <- kind; return nil },
	})
	client := start(t, Config{})
	_, err := client.Call(ctx, server.Addr(), Control, 1, nil)
	close(release)
	if !errors.Is(err, ErrNotSent) || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, err := client.Call(t.Context(), server.Addr(), Control, 2, nil); err != nil || <-ran != 2 {
		t.Fatalf("the abandoned call ran, or the next one failed: %v", err)
	}
}

func TestQueueIsBoundedButTakesOneFrameOfAnySize(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	addr := start(t, Config{Admit: func([]byte) error { <-release; return nil }}).Addr()
	client := start(t, Config{})
	big := make([]byte, maxPayloadBytes+1)
	if client.Send(addr, Copy, 0, big) || !client.Send(addr, Copy, 0, big[1:]) || client.Send(addr, Copy, 0, nil) {
		t.Fatal("want only the largest legal frame to be queued")
	}
	if _, err := client.Call(t.Context(), addr, Copy, 0, nil); !errors.Is(err, ErrBusy) {
		t.Fatalf("got %v", err)
	}
}

func TestBusyNodeRefusesCallsButNotOnControl(t *testing.T) {
	server, client := start(t, Config{OnCall: echo}), start(t, Config{})
	call := func(lane Lane) error {
		_, err := client.Call(t.Context(), server.Addr(), lane, 0, []byte("payload"))
		return err
	}
	server.calls.acquire(maxCallBytes)
	if request, control := call(Request), call(Control); !errors.Is(request, ErrBusy) || control != nil {
		t.Fatalf("got %v and %v", request, control)
	}
	server.calls.release(maxCallBytes)
	if err := call(Request); err != nil {
		t.Fatal(err)
	}
}

func TestHangUpAndRedial(t *testing.T) {
	hungUp := make(chan string, 1)
	server := start(t, Config{})
	addr := server.Addr()
	_ = server.Close()
	client := start(t, Config{Greeting: func() []byte { return []byte("n1") }})
	_, err := client.Call(t.Context(), addr, Control, 0, nil)
	if !errors.Is(err, ErrNotSent) {
		t.Fatalf("got %v", err)
	}
	start(t, Config{Listen: addr, OnHangUp: func(greeting []byte) { hungUp <- string(greeting) }})
	for errors.Is(err, ErrNotSent) {
		time.Sleep(minBackoff)
		_, err = client.Call(t.Context(), addr, Control, 0, nil)
	}
	_ = client.Close()
	if who := <-hungUp; err != nil || who != "n1" {
		t.Fatalf("got %v, and a hang-up by %q", err, who)
	}
}
