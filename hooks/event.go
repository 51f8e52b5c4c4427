package hooks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// RedeliveryWindow is the least time for which an event's id is remembered. No sender tries again for longer.
const RedeliveryWindow = 3 * 24 * time.Hour

// The headers of an event's record.
const (
	TypeHeader = "brock-event-type"
	IDHeader   = "brock-event-id"
	// maxHeaderBytes bounds their values, which some senders do not sign.
	maxHeaderBytes = 512
)

// Header returns a delivery's header of that name, in any letter case, or "".
type Header func(name string) string

// Delivery is one request of a sender. Its Body is the bytes as they came.
type Delivery struct {
	Header Header
	Body   []byte
}

// Signed is a delivery that Verify has accepted.
type Signed struct {
	delivery Delivery
	hook     *meta.Hook
	sender   *sender
	claim    claim
}

// Event is what a signed delivery says.
type Event struct {
	// ID is the same in a redelivery, and is never empty. Type may be.
	ID, Type string
	Record   record.Input

	// Handshake says that the sender only tests the hook. Store nothing, and answer with the Challenge if there is one.
	Handshake bool
	Challenge string
	// WantsEmptyAnswer says that the sender would show an answer's body to a person.
	WantsEmptyAnswer bool
}

// Verify refuses a delivery, as unauthenticated, unless the hook's sender has signed it.
func Verify(hook *meta.Hook, d Delivery, now time.Time) (Signed, error) {
	rules, known := senders[hook.Sender]
	if !known {
		return Signed{}, fmt.Errorf("hook %s has the sender %q, which this release does not know", hook.Name, hook.Sender)
	}
	c := rules.claim(d.Header)
	if err := rules.verify(c, d.Body, hook.Secrets.InUse(now), now); err != nil {
		return Signed{}, err
	}
	return Signed{delivery: d, hook: hook, sender: rules, claim: c}, nil
}

// Event reads the delivery for a topic that takes records of up to maxRecordBytes. The record may share the body's bytes.
func (s Signed) Event(maxRecordBytes int) Event {
	body := readPayload(s.delivery.Body, s.sender.forms)
	var e Event
	s.sender.describe(&e, s.delivery.Header, body)
	if e.ID == "" {
		e.ID = s.digest()
	}

	e.Record.Partition = record.AnyPartition
	e.Record.TimestampMs = record.NoTimestamp
	e.Record.Value = body.value
	e.Record.Kind = body.kind
	e.Record.Headers = []record.Header{header(TypeHeader, e.Type), header(IDHeader, e.ID)}
	// An event is never refused because of its key.
	key := body.field(s.hook.KeyField)
	if len(key) <= record.MaxKeyBytes && e.Record.Size()+len(key) <= maxRecordBytes {
		e.Record.Key = key
	}
	return e
}

// digest stands in for a missing id. It is a plain hash of what was signed, so only an exact repeat has the same.
func (s Signed) digest() string {
	hash := sha256.New()
	hash.Write([]byte(s.claim.prefix))
	hash.Write(s.delivery.Body)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func header(name, value string) record.Header {
	value = value[:min(len(value), maxHeaderBytes)]
	return record.Header{Name: []byte(name), Value: []byte(strings.ToValidUTF8(value, "\uFFFD"))}
}
