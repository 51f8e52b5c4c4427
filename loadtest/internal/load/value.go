package load

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// ValueBytes is the size of every value.
const ValueBytes = 200

// CountValues counts the values in b by the @ that each has once. Counting one byte is many times cheaper than
// searching for a string, which matters beside a server that copies records at a gigabyte a second.
func CountValues(b []byte) int { return bytes.Count(b, []byte{'@'}) }

// Value returns the nth of a fixed series of JSON documents that vary as orders do. S2 shrinks a batch of them 2 to 3 times.
func Value(n int) string { return value(n, "") }

// StampedValue returns a value with a Slot for the time at which it is sent.
func StampedValue() string { return value(0, stampLabel+Slot+`",`) }

var (
	firstOrderAt = time.Date(2026, time.March, 14, 9, 0, 0, 0, time.UTC)
	statuses     = []string{"placed", "paid", "shipped"}
)

func value(n int, firstMember string) string {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	at := firstOrderAt.Add(time.Duration(n*50+random.IntN(50)) * time.Millisecond)
	var b strings.Builder
	fmt.Fprintf(&b, `{%s"order":"%012x","customer":"c-%06d@example.com","at":%q,"status":%q,`,
		firstMember, random.Uint64()>>16, random.IntN(1e6), at.Format(time.RFC3339Nano), statuses[random.IntN(len(statuses))])
	fmt.Fprintf(&b, `"total":%d.%02d,"currency":"EUR","sku":"A-%04d","payment":"pay_`, 1+random.IntN(400), random.IntN(100), random.IntN(1e4))
	for b.Len() < ValueBytes {
		fmt.Fprintf(&b, "%016x", random.Uint64())
	}
	return b.String()[:ValueBytes-len(`"}`)] + `"}`
}

// RandomValue returns the nth of a fixed series of JSON strings that S2 cannot shrink, as if they were encrypted.
func RandomValue(n int) string {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	var raw []byte
	for len(raw) < ValueBytes {
		raw = binary.LittleEndian.AppendUint64(raw, random.Uint64())
	}
	return `"@` + base64.StdEncoding.EncodeToString(raw)[:ValueBytes-len(`"@"`)] + `"`
}

// Slot marks a place in a request for a number that changes between sends.
const Slot = "############"

// Template is an encoded request whose slots are filled in place, so that its length never changes.
type Template struct {
	Bytes []byte
	slots []int
}

// NewTemplate takes over request and finds its slots.
func NewTemplate(request []byte) *Template {
	t := &Template{Bytes: request}
	for from := 0; ; from += len(Slot) {
		at := bytes.Index(request[from:], []byte(Slot))
		if at < 0 {
			return t
		}
		from += at
		t.slots = append(t.slots, from)
	}
}

// Fill writes next's results into the slots, in order, and returns the request.
func (t *Template) Fill(next func() int64) []byte {
	for _, at := range t.slots {
		n := next()
		for i := len(Slot) - 1; i >= 0; i-- {
			t.Bytes[at+i] = byte('0' + n%10)
			n /= 10
		}
	}
	return t.Bytes
}

const stampLabel = `"sent":"`

// epoch anchors stamps to this process's monotonic clock.
var epoch = time.Now()

// Stamp fills the slot of a request that holds a StampedValue.
func (t *Template) Stamp(sent time.Time) []byte {
	return t.Fill(sent.Sub(epoch).Microseconds)
}

// AppendAges appends to l the time since each StampedValue in b was sent.
func (l Latencies) AppendAges(b []byte) Latencies {
	for {
		_, rest, found := bytes.Cut(b, []byte(stampLabel))
		if !found {
			return l
		}
		l = append(l, time.Since(epoch)-time.Duration(digits(rest))*time.Microsecond)
		b = rest
	}
}
