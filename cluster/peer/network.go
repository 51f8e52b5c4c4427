package peer

import (
	"context"
	"net"
	"time"
)

// Network makes the connections between nodes. A simulation replaces TCP with pipes that it can cut.
type Network interface {
	// Listen returns a listener whose Accept fails with net.ErrClosed once it is closed.
	Listen(addr string) (net.Listener, error)
	// Dial gives up when ctx ends. After it has returned, ctx no longer matters.
	Dial(ctx context.Context, addr string) (net.Conn, error)
}

// tcp is the real network.
type tcp struct{}

var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: time.Second, Count: 5}

func (tcp) Listen(addr string) (net.Listener, error) {
	config := net.ListenConfig{KeepAliveConfig: keepAlive}
	return config.Listen(context.Background(), "tcp", addr)
}

func (tcp) Dial(ctx context.Context, addr string) (net.Conn, error) {
	dialer := net.Dialer{KeepAliveConfig: keepAlive}
	return dialer.DialContext(ctx, "tcp", addr)
}
