package brock

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// DefaultURL is where `brock serve` listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:7092"

// Config configures a [Client]. The zero value talks to [DefaultURL].
type Config struct {
	// URLs are nodes of one cluster. The client stays with one until it fails.
	URLs []string
	// Token is sent as a bearer token.
	Token string
	// RetryFor is how long a call goes on starting new attempts after retriable failures. The default
	// is a minute, and a negative value turns retries off. Keep it well under the topics' dedupe_window.
	RetryFor time.Duration
	// Timeout bounds one attempt, on top of any wait that it asks for. The default is 30 s.
	Timeout time.Duration
	// OnRetry, if set, is told of each failure that will be retried.
	OnRetry func(error)
	// HTTPClient replaces the default, for TLS settings or tracing. Its own Timeout should be zero.
	HTTPClient *http.Client
}

// Client talks to one Brock server or cluster. It is safe for concurrent use.
type Client struct {
	cfg   Config
	nodes []*url.URL
	// current counts failovers; the node in use is nodes[current%len(nodes)].
	current atomic.Uint32
}

// New checks cfg and returns a client. It makes no request.
func New(cfg Config) (*Client, error) {
	if len(cfg.URLs) == 0 {
		cfg.URLs = []string{DefaultURL}
	}
	if strings.ContainsFunc(cfg.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, fmt.Errorf("the token holds a control character; remove any line end from it")
	}
	cfg.RetryFor = cmp.Or(cfg.RetryFor, time.Minute)
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = defaultHTTPClient
	}
	c := &Client{cfg: cfg}
	for _, text := range cfg.URLs {
		u, err := url.Parse(strings.TrimRight(text, "/"))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("%q is not a server URL such as %s", text, DefaultURL)
		}
		c.nodes = append(c.nodes, u)
	}
	return c, nil
}
