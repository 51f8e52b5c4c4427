package hooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

var now = time.Unix(1_800_000_000, 0)

// Both secrets suit every sender.
const secret, otherSecret = "whsec_c2VjcmV0LW9uZQ==", "whsec_c2VjcmV0LXR3bw=="

func mac(key, text string) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return h.Sum(nil)
}

// signed returns the headers with which a sender would deliver the body at that time.
func signed(sender, secret, body string, at time.Time) http.Header {
	h := http.Header{}
	ts := fmt.Sprint(at.Unix())
	switch sender {
	case "github":
		h.Set("x-hub-signature-256", "sha256="+hex.EncodeToString(mac(secret, body)))
		h.Set("x-github-delivery", "d-1")
		h.Set("x-github-event", "push")
	case "stripe":
		h.Set("stripe-signature", "t="+ts+",v1=00ff,v1="+hex.EncodeToString(mac(secret, ts+"."+body))+",v0=11")
	case "shopify":
		h.Set("x-shopify-hmac-sha256", base64.StdEncoding.EncodeToString(mac(secret, body)))
		h.Set("x-shopify-webhook-id", "w-1")
		h.Set("x-shopify-topic", "orders/paid")
	case "slack":
		h.Set("x-slack-request-timestamp", ts)
		h.Set("x-slack-signature", "v0="+hex.EncodeToString(mac(secret, "v0:"+ts+":"+body)))
	case "standard":
		key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		h.Set("webhook-id", "msg_1")
		h.Set("webhook-timestamp", ts)
		h.Set("webhook-signature", "v1a,AAAA v1,"+base64.StdEncoding.EncodeToString(mac(string(key), "msg_1."+ts+"."+body)))
	}
	return h
}

func hookOf(sender string) *meta.Hook {
	return &meta.Hook{HookSettings: meta.HookSettings{Sender: sender, KeyField: "/user/id"}, Secrets: meta.Secrets{Current: secret}}
}

func TestOnlyASignedAndRecentDeliveryPasses(t *testing.T) {
	const body = `{"total": 1}`
	for name, rules := range senders {
		t.Run(name, func(t *testing.T) {
			hook := hookOf(name)
			expect := func(what string, passes bool, h http.Header, body string, at time.Time) {
				t.Helper()
				_, err := Verify(hook, Delivery{h.Get, []byte(body)}, at)
				if passes != (err == nil) || (err != nil && !problem.Is(err, problem.Unauthenticated)) {
					t.Errorf("%s: got %v", what, err)
				}
			}
			good := signed(name, secret, body, now)
			expect("as signed", true, good, body, now)
			expect("the same JSON in other bytes", false, good, `{"total":1}`, now)
			expect("another secret", false, signed(name, otherSecret, body, now), body, now)
			expect("no secret", false, signed(name, "", body, now), body, now)
			expect("no headers", false, http.Header{}, body, now)
			cut := good.Clone()
			cut.Set(rules.signatureHeader, good.Get(rules.signatureHeader)[:30])
			expect("part of the signature", false, cut, body, now)

			untimed := name == "github" || name == "shopify"
			expect("5 minutes old", true, good, body, now.Add(5*time.Minute))
			expect("older", untimed, good, body, now.Add(301*time.Second))
			expect("from the future", untimed, good, body, now.Add(-301*time.Second))
			restamped := signed(name, secret, body, now.Add(-time.Hour))
			for _, values := range restamped {
				values[0] = strings.Replace(values[0], fmt.Sprint(now.Add(-time.Hour).Unix()), fmt.Sprint(now.Unix()), 1)
			}
			expect("a replay with a new time", untimed, restamped, body, now)

			hook.Secrets = hook.Secrets.Rotated(otherSecret, now).Rotated(otherSecret, now.Add(time.Hour))
			later := now.Add(24*time.Hour - time.Second)
			expect("the old secret within a day", true, signed(name, secret, body, later), body, later)
			later = later.Add(time.Second)
			expect("the old secret after it", false, signed(name, secret, body, later), body, later)
			expect("the new secret", true, signed(name, otherSecret, body, later), body, later)
		})
	}
}

func TestStripesTestSchemeIsNotTrusted(t *testing.T) {
	h := signed("stripe", secret, "{}", now)
	h.Set("Stripe-Signature", strings.ReplaceAll(h.Get("Stripe-Signature"), "v1=", "v0="))
	if _, err := Verify(hookOf("stripe"), Delivery{h.Get, []byte("{}")}, now); err == nil {
		t.Error("a v0 signature passed")
	}
}

func TestEvents(t *testing.T) {
	const plain, asBytes = `{"user":{"id":7}}`, "(bytes)"
	longKey := `{"user":{"id":"` + strings.Repeat("k", 600) + `"}}`
	for _, c := range []struct{ sender, body, id, kind, key, value string }{
		{"github", "{\n \"user\": {\"id\": 7}\n}", "d-1", "push", "7", plain},
		{"github", "payload=" + url.QueryEscape(plain), "d-1", "push", "7", plain},
		{"github", `{"zen":1.50}`, "d-1", "push", "", `{"zen":1.50}`},
		{"github", `{"user":{"id":{}}}`, "d-1", "push", "", `{"user":{"id":{}}}`},
		{"github", longKey, "d-1", "push", "", longKey},
		{"github", `[1,2]`, "d-1", "push", "", `[1,2]`},
		{"github", `{"a":1}{"forged":2}`, "d-1", "push", "", asBytes},
		{"github", "{\"a\":\"\xff\"}", "d-1", "push", "", asBytes},
		{"github", "", "d-1", "push", "", asBytes},
		{"github", "null", "d-1", "push", "", asBytes},
		{"stripe", `{"id":"evt_1","type":"charge.failed"}`, "evt_1", "charge.failed", "", `{"id":"evt_1","type":"charge.failed"}`},
		{"shopify", `<order id="1"/>`, "w-1", "orders/paid", "", asBytes},
		{"slack", `{"type":"event_callback","event_id":"Ev1","event":{"type":"message"}}`, "Ev1", "message", "",
			`{"type":"event_callback","event_id":"Ev1","event":{"type":"message"}}`},
		{"slack", "command=%2Fship&trigger_id=9.1", "9.1", "/ship", "", `{"command":"/ship","trigger_id":"9.1"}`},
		{"slack", "payload=" + url.QueryEscape(`{"type":"shortcut","trigger_id":"9.2"}`), "9.2", "shortcut", "", `{"type":"shortcut","trigger_id":"9.2"}`},
		{"standard", `{"type":"user.made","user":{"id":"u"}}`, "msg_1", "user.made", "u", `{"type":"user.made","user":{"id":"u"}}`},
	} {
		e := eventOf(t, c.sender, c.body)
		value := string(e.Record.Value)
		if e.Record.Kind == record.Binary && value == c.body {
			value = asBytes
		}
		var headers []string
		for _, h := range e.Record.Headers {
			headers = append(headers, fmt.Sprintf("{%s %s}", h.Name, h.Value))
		}
		got := fmt.Sprintf("%s key=%s,%t %s %t", headers, e.Record.Key, e.Record.Key != nil, value, e.Handshake)
		want := fmt.Sprintf("[{brock-event-type %s} {brock-event-id %s}] key=%s,%t %s false", c.kind, c.id, c.key, c.key != "", c.value)
		if got != want {
			t.Errorf("%s %.60q:\n got %s\nwant %s", c.sender, c.body, got, want)
		}
	}
}

func eventOf(t *testing.T, sender, body string) Event {
	t.Helper()
	s, err := Verify(hookOf(sender), Delivery{signed(sender, secret, body, now).Get, []byte(body)}, now)
	if err != nil {
		t.Fatal(err)
	}
	return s.Event(1000)
}

func TestEventsWithNoIDAreToldApart(t *testing.T) {
	first, again, other := eventOf(t, "stripe", `{"n":1}`), eventOf(t, "stripe", `{"n":1}`), eventOf(t, "stripe", `{"n":2}`)
	if first.ID != again.ID || first.ID == other.ID {
		t.Errorf("the ids are %q, %q and %q", first.ID, again.ID, other.ID)
	}
}
