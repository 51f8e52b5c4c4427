package push

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/standardwebhooks"
)

const (
	defaultConcurrency = 16
	maxConcurrency     = 256
	defaultTimeout     = 15 * time.Second
	minTimeout         = 100 * time.Millisecond
	maxTimeout         = 5 * time.Minute
	maxURLBytes        = 2048
	maxHeaderBytes     = 8 << 10
	maxHeaders         = 32
)

// settings is what a queue stores for its pusher, as JSON. A path can be a credential, so the URL is a secret too.
type settings struct {
	URL         meta.Secret            `json:"url"`
	Concurrency int                    `json:"concurrency"`
	Timeout     time.Duration          `json:"timeout_ns"`
	Headers     map[string]meta.Secret `json:"headers,omitempty"`
	Secrets     meta.Secrets           `json:"secrets"`
}

// parseSettings never drops a field, and never quotes what it could not read.
func parseSettings(stored []byte) (settings, *url.URL, error) {
	var s settings
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	decodeErr := decoder.Decode(&s)
	target, urlErr := url.Parse(string(s.URL))
	if decodeErr != nil || urlErr != nil {
		return settings{}, nil, fmt.Errorf("read the queue's push settings: %w", problem.ErrNewerFormat)
	}
	return s, target, nil
}

// Patch holds the settings that a request gave. The rest are nil. Headers replaces all the headers.
type Patch struct {
	URL          *string
	Concurrency  *int
	Timeout      *time.Duration
	Headers      map[string]string
	RotateSecret bool
}

// Apply returns a queue's stored settings after a patch; stored is nil if it had none. The bytes are the same if
// nothing changes. newSecret is set if this call made one, and is the only copy that may be shown.
func (g Guard) Apply(ctx context.Context, stored []byte, patch Patch, now time.Time) (next []byte, newSecret string, err error) {
	s := settings{Concurrency: defaultConcurrency, Timeout: defaultTimeout}
	if stored != nil {
		s, _, err = parseSettings(stored)
		if err != nil {
			return nil, "", err
		}
	}
	if patch.Concurrency != nil {
		s.Concurrency = *patch.Concurrency
	}
	if patch.Timeout != nil {
		s.Timeout = *patch.Timeout
	}
	if patch.Headers != nil {
		s.Headers, err = checkedHeaders(patch.Headers)
		if err != nil {
			return nil, "", err
		}
	}
	if patch.URL != nil {
		if err := g.checkURL(ctx, *patch.URL); err != nil {
			return nil, "", err
		}
		s.URL = meta.Secret(*patch.URL)
	}
	if err := s.check(); err != nil {
		return nil, "", err
	}
	if stored == nil || patch.RotateSecret {
		newSecret = standardwebhooks.NewSecret()
		s.Secrets = s.Secrets.Rotated(meta.Secret(newSecret), now)
	}
	next, err = json.Marshal(s)
	return next, newSecret, err
}

func (s settings) check() error {
	switch {
	case s.URL == "":
		return problem.Invalid("push.url is required, since the queue does not push yet")
	case s.Concurrency < 1 || s.Concurrency > maxConcurrency:
		return problem.Invalid("push.concurrency must be from 1 to %d", maxConcurrency)
	case s.Timeout < minTimeout || s.Timeout > maxTimeout:
		return problem.Invalid("push.timeout must be from 100ms to 5m")
	}
	return nil
}

func (g Guard) checkURL(ctx context.Context, text string) error {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxURLBytes || strings.Contains(text, " ") || (u.Scheme != "http" && u.Scheme != "https") {
		return problem.Invalid("push.url must be a URL such as https://example.com/events, with no spaces and at most %d bytes", maxURLBytes)
	}
	_, addressErr := netip.ParseAddr(u.Hostname())
	port, portErr := strconv.ParseUint(u.Port(), 10, 16)
	switch {
	case u.User != nil:
		return problem.Invalid("push.url cannot hold a user or a password; put Authorization in push.headers")
	case addressErr != nil && !isHostName(canonicalHost(u.Hostname())):
		return problem.Invalid("push.url needs a host name in ASCII, or an address in its usual form, that --push-allow lists")
	case u.Port() != "" && (portErr != nil || port == 0):
		return problem.Invalid("push.url must have a port from 1 to 65535, or none")
	}
	return g.checkHost(ctx, u.Hostname())
}

// reservedHeaders frame a request, or say where it goes.
var reservedHeaders = []string{"Host", "Connection", "Content-Length", "Expect", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func checkedHeaders(given map[string]string) (map[string]meta.Secret, error) {
	headers := map[string]meta.Secret{}
	totalBytes := 0
	for name, value := range given {
		name = http.CanonicalHeaderKey(name)
		_, repeated := headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			// It is not quoted, since it may be a whole line such as "Authorization: Bearer …".
			return nil, problem.Invalid(`push.headers has a name that no header can have; write them as {"Authorization":"Bearer …"}`)
		case slices.Contains(reservedHeaders, name) || strings.HasPrefix(name, "Webhook-"):
			return nil, problem.Invalid("push.headers cannot set %.100s, which Brock sets itself", name)
		case repeated:
			return nil, problem.Invalid("push.headers has %.100s twice; give it once", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, problem.Invalid("the value of %.100s in push.headers holds a control character; remove any line end", name)
		}
		headers[name] = meta.Secret(value)
		totalBytes += len(name) + len(value)
	}
	if len(headers) > maxHeaders || totalBytes > maxHeaderBytes {
		return nil, problem.Invalid("push.headers can have at most %d headers, of %d KiB in all", maxHeaders, maxHeaderBytes>>10)
	}
	return headers, nil
}

// Shown is what may be told of a queue's settings.
type Shown struct {
	URL         string
	Concurrency int
	Timeout     time.Duration
	HeaderNames []string
}

// Show describes stored settings. Unless withPath is set, the URL ends after its host.
func Show(stored []byte, withPath bool) (Shown, error) {
	s, target, err := parseSettings(stored)
	if err != nil {
		return Shown{}, err
	}
	shown := Shown{URL: target.Scheme + "://" + target.Host, Concurrency: s.Concurrency, Timeout: s.Timeout}
	shown.HeaderNames = slices.Sorted(maps.Keys(s.Headers))
	if withPath {
		shown.URL = string(s.URL)
	}
	return shown, nil
}
