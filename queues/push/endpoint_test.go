package push

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues"
)

// loopback is for the endpoints that these tests start.
var loopback = func() Guard {
	list, _ := ParseAllowlist([]string{"127.0.0.1"})
	return NewGuard(list)
}()

var order = queues.Delivery{Topic: "orders", Partition: 2, ID: "msg_1", Record: record.Record{
	Offset: 7, Key: []byte("k"), Value: []byte(`{"total":19.90}`), Kind: record.CheckedJSON,
}}

func endpointAt(t *testing.T, url string, timeout time.Duration) *endpoint {
	t.Helper()
	patch := Patch{URL: new(url + "/SECRET"), Timeout: &timeout, Headers: map[string]string{"Authorization": "SECRET"}}
	stored, _, err := loopback.Apply(t.Context(), nil, patch, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	s, _, _ := parseSettings(stored)
	e := newEndpoint(s, loopback)
	t.Cleanup(e.transport.CloseIdleConnections)
	return e
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func answering(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			return
		}
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, r.URL, r.Header)
	}
}

// writing answers with bare bytes, and then with more for as long as they are taken.
func writing(start, forever string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, err := io.WriteString(conn, start)
		for err == nil && forever != "" {
			_, err = io.WriteString(conn, forever)
			time.Sleep(time.Millisecond)
		}
	}
}

func hanging(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestOutcomes(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	flood := strings.Repeat("SECRET", 1000)
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    outcome
		reason  string
	}{
		"200":                {answering(200), delivered, ""},
		"204":                {answering(204), delivered, ""},
		"redirect":           {answering(307, "Location", "/moved"), failed, "redirects are not followed"},
		"400":                {answering(400), failed, "400 Bad Request"},
		"500":                {answering(500), failed, "500"},
		"410":                {answering(410), gone, "410"},
		"429":                {answering(429), down, "429"},
		"502":                {answering(502), down, "502"},
		"503":                {answering(503), down, "503"},
		"504":                {answering(504), down, "504"},
		"own status text":    {writing("HTTP/1.1 400 SECRET\r\n\r\n", ""), failed, "400 Bad Request"},
		"not HTTP":           {writing("SECRET\r\n\r\n", ""), failed, "not valid HTTP"},
		"closes":             {writing("", ""), failed, "closed"},
		"endless body":       {writing(ok+"\r\n", flood), delivered, ""},
		"dripping body":      {writing(ok+"\r\n", "x"), delivered, ""},
		"endless header":     {writing(ok+"X: ", flood), failed, "not valid HTTP"},
		"endless 1xx":        {writing("", strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 200)), failed, "not valid HTTP"},
		"switches protocols": {writing("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", "x"), failed, "101"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// None of these may last until the timeout.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			got := endpointAt(t, serve(t, c.handler).URL, maxTimeout).send(ctx, &order)
			if got.outcome != c.want || !strings.Contains(got.reason, c.reason) || strings.Contains(got.reason, "SECRET") || ctx.Err() != nil {
				t.Errorf("got %+v (%v), want %s with %q", got, ctx.Err(), c.want, c.reason)
			}
		})
	}
}

func TestATimeoutSpendsAnAttemptAndNoConnectionDoesNot(t *testing.T) {
	t.Parallel()
	server := serve(t, hanging)
	e := endpointAt(t, server.URL, time.Second)
	got := e.send(t.Context(), &order)
	for tries := 0; got.outcome == down && tries < 30; tries++ { // A loaded machine may take that long to connect.
		got = e.send(t.Context(), &order)
	}
	if got.outcome != failed || !strings.Contains(got.reason, "within 1s") {
		t.Errorf("an endpoint that hangs: %+v", got)
	}

	untrusted := httptest.NewTLSServer(answering(200))
	defer untrusted.Close()
	if got := endpointAt(t, untrusted.URL, maxTimeout).send(t.Context(), &order); got.outcome != down || !strings.Contains(got.reason, "certificate") {
		t.Errorf("an unknown certificate: %+v", got)
	}

	// As after a restart with a shorter --push-allow.
	network := new(paperNetwork)
	refused := newEndpoint(e.settings, network.guard(t, "public"))
	if got := refused.send(t.Context(), &order); got.outcome != down || !strings.Contains(got.reason, "--push-allow") || network.dialled != nil {
		t.Errorf("an address that is no longer allowed: %+v", got)
	}
	unreachable := newEndpoint(e.settings, network.guard(t, "127.0.0.1"))
	if got := unreachable.send(t.Context(), &order); got.outcome != down || !strings.Contains(got.reason, "no connection") {
		t.Errorf("a dial that fails: %+v", got)
	}
}

func TestBothSecretsSignForADay(t *testing.T) {
	g := new(paperNetwork).guard(t, "public")
	began := time.Unix(1_800_000_000, 0)
	stored, first, _ := g.Apply(t.Context(), nil, Patch{URL: new("https://a.example")}, began)
	stored, second, _ := g.Apply(t.Context(), stored, Patch{RotateSecret: true}, began)
	s, _, _ := parseSettings(stored)

	const body = `{"topic":"orders","partition":2,"offset":7,"timestamp":"1970-01-01T00:00:00.000Z","key":"k","value":{"total":19.90}}`
	for at, secrets := range map[time.Time][]string{began.Add(23 * time.Hour): {second, first}, began.Add(24 * time.Hour): {second}} {
		var want []string
		for _, secret := range secrets {
			key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
			mac := hmac.New(sha256.New, key)
			fmt.Fprintf(mac, "msg_1.%d.%s", at.Unix(), body)
			want = append(want, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		}
		request, _ := newEndpoint(s, g).signedRequest(t.Context(), &order, at)
		sent, _ := io.ReadAll(request.Body)
		if got := request.Header.Get("webhook-signature"); got != strings.Join(want, " ") || string(sent) != body {
			t.Errorf("at %v, %s is signed %s, want %s", at, sent, got, want)
		}
	}
}

func TestProbesBackOffOrObeyRetryAfter(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	o := &outage{backoff: time.Second, maxBackoff: 10 * time.Second}
	expect := func(r result, wasProbe bool, least, most time.Duration) {
		t.Helper()
		o.observe(r, wasProbe, now)
		if isDown, wait := o.state(now); isDown != (most > 0) || wait < least || wait > most {
			t.Errorf("down is %t for %v, want %v to %v", isDown, wait, least, most)
		}
	}
	asking := func(header string) result { return result{outcome: down, retryAfter: retryAfter(header, now)} }
	for range 16 { // Requests that were open together count as one.
		expect(asking(""), false, time.Second/2, time.Second)
	}
	expect(result{outcome: delivered}, false, time.Second/2, time.Second)
	for _, most := range []time.Duration{2, 4, 8, 10, 10} {
		expect(asking("soon"), true, most*time.Second/2, most*time.Second)
	}
	expect(asking("3"), true, 3*time.Second, 3*time.Second)
	expect(asking(now.Add(7*time.Second).UTC().Format(http.TimeFormat)), false, 7*time.Second, 7*time.Second)
	expect(asking("86400"), true, 10*time.Second, 10*time.Second)
	expect(result{outcome: failed}, true, 0, 0)
	expect(asking("-1"), false, time.Second/2, time.Second)
}
