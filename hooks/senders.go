package hooks

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/standardwebhooks"
)

// sender is one sender's published rules. All of them sign with HMAC-SHA256.
type sender struct {
	// signatureHeader is named in refusals.
	signatureHeader string
	// key turns a secret into the HMAC's key.
	key func(meta.Secret) ([]byte, error)
	// claim reads what the headers say about the signature.
	claim func(Header) claim
	// timed says that the signature covers a time.
	timed bool
	// forms says that a body may be a form.
	forms bool
	// describe fills in an event's id and type, and notices a handshake.
	describe func(e *Event, header Header, body payload)
}

// claim says that one of the signatures is the HMAC of the prefix and then the body.
type claim struct {
	prefix     string
	signatures [][]byte
	// timestamp is in Unix seconds, and is part of the prefix.
	timestamp string
}

// add leaves out a signature that is of another scheme, or malformed.
func (c *claim) add(text, scheme string, decode func(string) ([]byte, error)) {
	encoded, ofScheme := strings.CutPrefix(text, scheme)
	signature, err := decode(encoded)
	if ofScheme && err == nil && len(signature) > 0 {
		c.signatures = append(c.signatures, signature)
	}
}

func plainKey(secret meta.Secret) ([]byte, error) { return []byte(secret), nil }

var senders = map[string]*sender{
	"github":   &github,
	"stripe":   &stripe,
	"shopify":  &shopify,
	"slack":    &slack,
	"standard": &standard,
}

// https://docs.github.com/en/webhooks/using-webhooks/validating-webhook-deliveries
var github = sender{
	signatureHeader: "X-Hub-Signature-256",
	key:             plainKey,
	forms:           true,
	claim: func(header Header) (c claim) {
		c.add(header("X-Hub-Signature-256"), "sha256=", hex.DecodeString)
		return c
	},
	describe: func(e *Event, header Header, _ payload) {
		e.ID = header("X-GitHub-Delivery")
		e.Type = header("X-GitHub-Event")
	},
}

// https://docs.stripe.com/webhooks
var stripe = sender{
	signatureHeader: "Stripe-Signature",
	key:             plainKey, // whsec_ and all
	timed:           true,
	claim: func(header Header) (c claim) {
		for item := range strings.SplitSeq(header("Stripe-Signature"), ",") {
			item = strings.TrimSpace(item)
			if timestamp, isTime := strings.CutPrefix(item, "t="); isTime {
				c.timestamp = timestamp
			}
			c.add(item, "v1=", hex.DecodeString)
		}
		c.prefix = c.timestamp + "."
		return c
	},
	describe: func(e *Event, _ Header, body payload) {
		e.ID = body.text("/id")
		e.Type = body.text("/type")
	},
}

// https://shopify.dev/docs/apps/build/webhooks/verify-deliveries
var shopify = sender{
	signatureHeader: "X-Shopify-Hmac-Sha256",
	key:             plainKey,
	claim: func(header Header) (c claim) {
		c.add(header("X-Shopify-Hmac-Sha256"), "", base64.StdEncoding.DecodeString)
		return c
	},
	describe: func(e *Event, header Header, _ payload) {
		// X-Shopify-Event-Id will not do: the deliveries of several subscriptions share it.
		e.ID = header("X-Shopify-Webhook-Id")
		e.Type = header("X-Shopify-Topic")
	},
}

// https://api.slack.com/authentication/verifying-requests-from-slack
var slack = sender{
	signatureHeader: "X-Slack-Signature",
	key:             plainKey,
	timed:           true,
	forms:           true,
	claim: func(header Header) (c claim) {
		c.timestamp = header("X-Slack-Request-Timestamp")
		c.prefix = "v0:" + c.timestamp + ":"
		c.add(header("X-Slack-Signature"), "v0=", hex.DecodeString)
		return c
	},
	describe: func(e *Event, _ Header, body payload) {
		// Events come as JSON. Commands and interactions come as forms, and Slack shows their answers to its user.
		e.WantsEmptyAnswer = body.wasForm
		kind := body.text("/type")
		if kind == "url_verification" {
			e.Challenge = body.text("/challenge")
		}
		e.Handshake = kind == "url_verification" || body.text("/ssl_check") == "1"
		e.ID = cmp.Or(body.text("/event_id"), body.text("/trigger_id"))
		e.Type = cmp.Or(body.text("/event/type"), kind, body.text("/command"))
	},
}

// https://www.standardwebhooks.com
var standard = sender{
	signatureHeader: standardwebhooks.SignatureHeader,
	key:             func(secret meta.Secret) ([]byte, error) { return standardwebhooks.Key(string(secret)) },
	timed:           true,
	claim: func(header Header) (c claim) {
		c.timestamp = standardHeader(header, standardwebhooks.TimestampHeader)
		c.prefix = standardwebhooks.Prefix(standardHeader(header, standardwebhooks.IDHeader), c.timestamp)
		for item := range strings.FieldsSeq(standardHeader(header, standardwebhooks.SignatureHeader)) {
			c.add(item, standardwebhooks.Scheme, base64.StdEncoding.DecodeString)
		}
		return c
	},
	describe: func(e *Event, header Header, body payload) {
		e.ID = standardHeader(header, standardwebhooks.IDHeader)
		e.Type = body.text("/type")
	},
}

// standardHeader also finds a header under the name that Svix gives it, which signs in the same way.
func standardHeader(header Header, name string) string {
	return cmp.Or(header(name), header(strings.Replace(name, "Webhook-", "Svix-", 1)))
}
