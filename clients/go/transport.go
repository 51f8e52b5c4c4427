package brock

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// root is the server given to the generated request builders. Each attempt puts a node's URL in its place.
const root = "/"

const jsonType = "application/json"

var defaultHTTPClient = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	},
	// Following a redirect would turn a POST into a GET whose 200 looks like an acknowledgement.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// lenient accepts every JSON value that a record may hold.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// effect says what sending a request twice does.
type effect int

const (
	harmless   effect = iota // the same as sending it once
	keyedWrite               // stores records, once, under an Idempotency-Key
	onceOnly                 // may act twice, so an attempt that may have arrived is the last
)

// call is one request with the rules for sending it.
type call struct {
	req *http.Request
	// err is the request builder's, or a bad argument's.
	err    error
	effect effect
	wait   time.Duration
	// stream exempts the answer's body from the timeout.
	stream bool
	// read consumes a successful answer. If it fails, the attempt counts as lost on the way.
	read func(*http.Response) error
	// onFailure, if set, runs after each failed attempt.
	onFailure func()
}

func request(req *http.Request, err error) call { return call{req: req, err: err} }

func (k call) with(e effect) call {
	k.effect = e
	return k
}

// naming refuses the names that would address another route once in a path.
func (k call) naming(names ...string) call {
	for _, name := range names {
		if name == "" || name == "." || name == ".." {
			k.err = clientError(ErrInvalidRequest, nil, "%q is not a name; use 1 to 249 letters, digits, dots, underscores and hyphens", name)
		}
	}
	return k
}

// answer sends k and decodes its JSON answer.
func answer[T any](ctx context.Context, c *Client, k call) (*T, error) {
	var v *T
	k.read = func(resp *http.Response) error {
		v = new(T)
		return json.UnmarshalRead(resp.Body, v, answerOptions)
	}
	if err := c.send(ctx, k); err != nil {
		return nil, err
	}
	return v, nil
}

// send makes attempts until one succeeds, one fails for good, or RetryFor has passed.
func (c *Client) send(ctx context.Context, k call) error {
	if k.err != nil {
		return k.err
	}
	// A process that was suspended must not repeat a write after the server has forgotten its key.
	// Only the wall clock counts a machine's sleep.
	lastRepeat := time.Now().Round(0).Add(c.cfg.Timeout).Add(c.cfg.RetryFor)
	var failingSince time.Time
	var ambiguous bool
	fail := func(err error) error {
		if ambiguous && k.effect != harmless {
			return outcomeUnknown(err)
		}
		return err
	}
	for tries := 0; ; tries++ {
		if err := ctx.Err(); err != nil {
			return fail(err)
		}
		turn := c.current.Load()
		err := c.attempt(ctx, c.nodes[int(turn%uint32(len(c.nodes)))], k)
		if err == nil {
			return nil
		}
		if k.onFailure != nil {
			k.onFailure()
		}
		ambiguous = ambiguous || err.ambiguous
		if ctx.Err() != nil {
			return fail(ctx.Err())
		}
		if !err.Retriable {
			return fail(err)
		}
		c.current.CompareAndSwap(turn, turn+1)
		if tries == 0 {
			failingSince = time.Now()
		}
		if time.Since(failingSince) >= c.cfg.RetryFor || ambiguous && k.effect == onceOnly {
			return fail(err)
		}
		if c.cfg.OnRetry != nil {
			c.cfg.OnRetry(err)
		}
		// Every node gets its turn before the client backs off.
		if (tries+1)%len(c.nodes) == 0 {
			backoff := 50 * time.Millisecond << min(tries/len(c.nodes), 5)
			sleep(ctx, max(err.retryAfter, backoff/2+rand.N(backoff/2)))
		}
		if ambiguous && k.effect == keyedWrite && time.Now().After(lastRepeat) {
			return fail(err)
		}
	}
}

var errTimeout = errors.New("no answer in time")

func (c *Client) attempt(ctx context.Context, node *url.URL, k call) *Error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(c.cfg.Timeout+k.wait, func() { cancel(errTimeout) })
	defer timeout.Stop()

	req := k.req.Clone(ctx)
	req.URL.Scheme, req.URL.Host, req.URL.User = node.Scheme, node.Host, node.User
	req.URL.Path, req.URL.RawPath = node.Path+k.req.URL.Path, node.EscapedPath()+k.req.URL.EscapedPath()
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // Bodies are in memory.
		// Without it the transport cannot resend on its own, which would hide an ambiguous attempt.
		req.GetBody = nil
	}
	if c.cfg.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.Token)
	}
	resp, err := c.cfg.HTTPClient.Do(req)
	if err != nil {
		return networkError(node, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return answerError(resp)
	}
	if k.stream {
		timeout.Stop()
	}
	if k.read == nil {
		_, err = io.Copy(io.Discard, resp.Body)
	} else {
		err = k.read(resp)
	}
	if err != nil {
		return networkError(node, err)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (c *Client) answerBytes(ctx context.Context, k call) (body []byte, err error) {
	k.read = func(resp *http.Response) (err error) {
		body, err = io.ReadAll(resp.Body)
		return err
	}
	if err := c.send(ctx, k); err != nil {
		return nil, err
	}
	return body, nil
}
