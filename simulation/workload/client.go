package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const defaultTimeout = 15 * time.Second

var overTCP = &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 10 * time.Second}

type transportKey struct{}

// WithTransport makes the requests under ctx go through transport, and not over TCP.
func WithTransport(ctx context.Context, transport *http.Transport) context.Context {
	return context.WithValue(ctx, transportKey{}, transport)
}

func transportOf(ctx context.Context) *http.Transport {
	if transport, ok := ctx.Value(transportKey{}).(*http.Transport); ok {
		return transport
	}
	return overTCP
}

// Object is a JSON object.
type Object = map[string]any

// Request is one API call.
type Request struct {
	Method, Path string
	Body         any
	Key          string        // Idempotency-Key
	Timeout      time.Duration // 0: defaultTimeout
}

// Get describes a GET of a formatted path.
func Get(format string, args ...any) Request {
	return Request{Method: http.MethodGet, Path: fmt.Sprintf(format, args...)}
}

// Post describes a POST.
func Post(path string, body any) Request {
	return Request{Method: http.MethodPost, Path: path, Body: body}
}

// Answer is the result of one attempt. Status is 0 if no answer arrived.
type Answer struct {
	Outcome history.Outcome `json:"-"`
	Status  int             `json:"-"`
	body    []byte

	Code         string `json:"code"`
	Detail       string `json:"detail"`
	Retriable    bool   `json:"retriable"`
	LogEndOffset int64  `json:"log_end_offset"`
	KeyOffset    int64  `json:"key_offset"`
}

// OK reports a 2xx.
func (a Answer) OK() bool { return a.Outcome == history.Done }

// Err is nil for a 2xx.
func (a Answer) Err() error {
	if a.OK() {
		return nil
	}
	return fmt.Errorf("%d %s: %s", a.Status, a.Code, a.Detail)
}

// Send makes exactly one attempt at the node at url, and decodes a 2xx into out unless that is nil.
func Send(ctx context.Context, url string, r Request, out any) Answer {
	if r.Timeout == 0 {
		r.Timeout = defaultTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	request, err := r.build(ctx, url)
	if err != nil {
		return Answer{Outcome: history.Failed, Code: "bad_request", Detail: err.Error()}
	}
	response, err := transportOf(ctx).RoundTrip(request)
	if op := new(net.OpError); errors.As(err, &op) && op.Op == "dial" {
		return Answer{Outcome: history.Failed, Code: "no_connection", Detail: err.Error()}
	}
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return Answer{Outcome: history.Unknown, Code: "no_answer", Detail: err.Error()}
	}
	return judge(response.StatusCode, body, out)
}

func (r Request) build(ctx context.Context, url string) (*http.Request, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = json.Marshal(r.Body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, url+r.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // or net/http would repeat a request with an Idempotency-Key by itself
	if r.Key != "" {
		request.Header.Set("Idempotency-Key", r.Key)
	}
	return request, nil
}

func judge(status int, body []byte, out any) Answer {
	a := Answer{Outcome: history.Done, Status: status, body: body}
	if status >= http.StatusMultipleChoices {
		a.Outcome, out = history.Failed, &a
	}
	if out != nil {
		if err := json.Unmarshal(body, out); err != nil {
			return Answer{Outcome: history.Unknown, Status: status, Code: "bad_answer", Detail: fmt.Sprintf("%v: %.200s", err, body)}
		}
	}
	if a.Code == "outcome_unknown" || a.Code == "internal" {
		a.Outcome = history.Unknown
	}
	return a
}

// Nodes is a set of server URLs.
type Nodes []string

// Any picks one.
func (n Nodes) Any() string { return n[rand.IntN(len(n))] }

// Insist repeats a request, on any node, until it succeeds or is refused for good, for up to a minute.
func (n Nodes) Insist(ctx context.Context, r Request, out any) error {
	var refused error
	err := Eventually(ctx, time.Minute, func() error {
		a := Send(ctx, n.Any(), r, out)
		if a.Status != 0 && !a.Retriable {
			refused = a.Err()
			return nil
		}
		return a.Err()
	})
	if err = errors.Join(err, refused); err != nil {
		return fmt.Errorf("%s %s: %w", r.Method, r.Path, err)
	}
	return nil
}

// Eventually calls try until it succeeds, and returns its last error if that takes over limit.
func Eventually(ctx context.Context, limit time.Duration, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		if err == nil {
			return nil
		}
		if time.Since(start) > limit || !Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("after %s: %w", time.Since(start).Round(time.Second), err)
		}
	}
}

// Sleep returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
