package load

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
)

// NATS speaks the NATS client protocol on one connection, which is subscribed to Inbox.
type NATS struct {
	*Conn
	Inbox string
}

// DialNATS connects and subscribes to a new inbox.
func DialNATS(ctx context.Context, addr string) (NATS, error) {
	conn, err := Dial(ctx, addr)
	if err != nil {
		return NATS{}, err
	}
	n := NATS{Conn: conn, Inbox: "_INBOX." + rand.Text()[:10]}
	const hello = "CONNECT {\"verbose\":false,\"headers\":true,\"no_responders\":true}\r\nSUB %s 1\r\n"
	return n, n.tell(fmt.Appendf(nil, hello, n.Inbox))
}

// Publish appends one encoded message to b. reply may be empty. Each header is a whole line, without its end.
func Publish(b []byte, subject, reply, body string, headers ...string) []byte {
	if reply != "" {
		subject += " " + reply
	}
	if len(headers) == 0 {
		return fmt.Appendf(b, "PUB %s %d\r\n%s\r\n", subject, len(body), body)
	}
	head := "NATS/1.0\r\n"
	for _, header := range headers {
		head += header + "\r\n"
	}
	head += "\r\n"
	return fmt.Appendf(b, "HPUB %s %d %d\r\n%s%s\r\n", subject, len(head), len(head)+len(body), head, body)
}

// Next returns the body of the next message, which is valid until the next read. A status message is an error.
func (n NATS) Next() ([]byte, error) {
	for {
		line, err := n.line()
		switch {
		case err != nil:
			return nil, err
		case bytes.HasPrefix(line, []byte("MSG ")):
			size, _ := NumberAfter(line, " ")
			return n.payload(int(size))
		case bytes.HasPrefix(line, []byte("HMSG ")):
			size, _ := NumberAfter(line, " ")
			status, _ := n.payload(int(size))
			return nil, fmt.Errorf("NATS answered %q", status)
		case bytes.HasPrefix(line, []byte("-ERR")):
			return nil, fmt.Errorf("NATS answered %q", line)
		case string(line) == "PING":
			if err := n.tell([]byte("PONG\r\n")); err != nil {
				return nil, err
			}
		}
	}
}

// Do sends messages of which one asks for a reply, and returns that reply unless JetStream reports an error in it.
func (n NATS) Do(messages []byte) ([]byte, error) {
	if err := n.Send(messages); err != nil {
		return nil, err
	}
	reply, err := n.Next()
	if err == nil && bytes.Contains(reply, []byte(`"error":`)) {
		return nil, fmt.Errorf("JetStream answered %s", reply)
	}
	return reply, err
}

// API calls the JetStream API.
func (n NATS) API(subject, body string) ([]byte, error) {
	return n.Do(Publish(nil, "$JS.API."+subject, n.Inbox, body))
}
