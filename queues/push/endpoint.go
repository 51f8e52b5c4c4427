package push

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/internal/standardwebhooks"
	"github.com/brocklog/brock/queues"
)

const (
	// An answer's body is read only to keep its connection. Past either bound, the connection is closed.
	maxAnswerBytes = 64 << 10
	drainTimeout   = time.Second

	idleTimeout = 90 * time.Second
)

// outcome is how a request ended. The values are those of a metric's label.
type outcome string

const (
	delivered outcome = "delivered"
	// failed spends an attempt.
	failed outcome = "failed"
	// down and gone are about the endpoint, and say nothing of the record.
	down outcome = "down"
	gone outcome = "gone"
	// abandoned is a record that the pusher did not send, or stopped waiting for.
	abandoned outcome = "abandoned"
)

type result struct {
	outcome outcome
	// reason is in our own words. It is empty for delivered and abandoned.
	reason string
	// retryAfter is 0 unless the endpoint asked for a wait.
	retryAfter time.Duration
}

// endpoint sends one queue's requests. It is safe for concurrent use.
type endpoint struct {
	settings settings
	header   http.Header
	// transport is used with no http.Client, so it follows no redirect. It has no Proxy, so it ignores the variables.
	transport *http.Transport
}

func newEndpoint(s settings, guard Guard) *endpoint {
	header := http.Header{
		"Content-Type": {"application/json"},
		"User-Agent":   {"Brock"},
		// With no value this is not sent, and lets the transport try again when it finds that an idle connection was closed.
		"Idempotency-Key": nil,
	}
	for name, value := range s.Headers {
		header[name] = []string{string(value)}
	}
	return &endpoint{settings: s, header: header, transport: &http.Transport{
		DialContext:            guard.dial,
		TLSHandshakeTimeout:    s.Timeout,
		MaxConnsPerHost:        s.Concurrency,
		MaxIdleConnsPerHost:    s.Concurrency,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxAnswerBytes,
		DisableCompression:     true,
	}}
}

// send returns within the timeout. If ctx ends before the endpoint has answered, the record is abandoned.
func (e *endpoint) send(ctx context.Context, d *queues.Delivery) result {
	var connected atomic.Bool
	attempt, cancel := context.WithTimeout(ctx, e.settings.Timeout)
	defer cancel()
	attempt = httptrace.WithClientTrace(attempt, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := e.signedRequest(attempt, d, time.Now())
	if err != nil {
		return result{outcome: down, reason: "the push settings make no request; set them again"}
	}

	// The transport's errors can quote the endpoint, which can quote our headers. So no reason takes their text.
	answer, err := e.transport.RoundTrip(request)
	switch {
	case err == nil:
		drain(answer, cancel)
		return resultOf(answer, time.Now())
	case ctx.Err() != nil:
		return result{outcome: abandoned}
	case !connected.Load():
		return result{outcome: down, reason: whyNoConnection(err)}
	case attempt.Err() != nil:
		return result{outcome: failed, reason: fmt.Sprintf("the endpoint did not answer within %v", e.settings.Timeout)}
	}
	return result{outcome: failed, reason: "the endpoint closed the connection, or its answer was not valid HTTP"}
}

func (e *endpoint) signedRequest(ctx context.Context, d *queues.Delivery, now time.Time) (*http.Request, error) {
	var encoder recordjson.Encoder
	encoder.From(d.Topic, d.Partition)
	body := encoder.Append(make([]byte, 0, d.Record.Size()+2*recordjson.Overhead), &d.Record)

	timestamp := strconv.FormatInt(now.Unix(), 10)
	var signatures []string
	for _, secret := range e.settings.Secrets.InUse(now) {
		key, err := standardwebhooks.Key(string(secret))
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, standardwebhooks.Sign(key, d.ID, timestamp, body))
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(e.settings.URL), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	request.Header.Set(standardwebhooks.IDHeader, d.ID)
	request.Header.Set(standardwebhooks.TimestampHeader, timestamp)
	request.Header.Set(standardwebhooks.SignatureHeader, strings.Join(signatures, " "))
	return request, nil
}

func drain(answer *http.Response, cancel func()) {
	defer answer.Body.Close()
	// After a 101 the body is the bare connection, whose reads nothing would cancel.
	if answer.Body == http.NoBody || answer.StatusCode == http.StatusSwitchingProtocols {
		return
	}
	deadline := time.AfterFunc(drainTimeout, cancel)
	defer deadline.Stop()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswerBytes) // The status has said all that matters.
}

func resultOf(answer *http.Response, now time.Time) result {
	status := answer.StatusCode
	if status/100 == 2 {
		return result{outcome: delivered}
	}
	reason := strings.TrimSpace(fmt.Sprintf("the endpoint answered %d %s", status, http.StatusText(status)))
	switch status {
	case http.StatusGone:
		return result{outcome: gone, reason: reason + ", which pauses the queue"}
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return result{outcome: down, reason: reason, retryAfter: retryAfter(answer.Header.Get("Retry-After"), now)}
	}
	if status/100 == 3 {
		reason += "; redirects are not followed, so set push.url to where it leads"
	}
	return result{outcome: failed, reason: reason}
}

// retryAfter reads seconds or a date. It gives 0 for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

func whyNoConnection(err error) string {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.reason
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the endpoint's name does not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the endpoint's certificate is expired, for another name or from an authority that this node does not trust"
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return "there is no connection to the endpoint: " + dial.Err.Error()
	}
	return "there is no connection to the endpoint: it took too long, or the TLS handshake failed"
}
