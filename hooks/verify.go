package hooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// tolerance is how far a signed time may be from this node's clock. Every sender that signs one advises this.
	tolerance = 5 * time.Minute

	maxSecretBytes   = 1024
	maxKeyFieldBytes = 1024
)

// Check refuses a hook that could verify nothing, or find no key.
func Check(settings meta.HookSettings, secret meta.Secret) error {
	rules, known := senders[settings.Sender]
	switch {
	case !known:
		return problem.Invalid("sender must be one of %s", strings.Join(slices.Sorted(maps.Keys(senders)), ", "))
	case secret == "" || len(secret) > maxSecretBytes:
		return problem.Invalid("secret must have 1 to %d bytes; give the one that the sender signs with", maxSecretBytes)
	case strings.TrimSpace(string(secret)) != string(secret):
		return problem.Invalid("secret begins or ends with a space or a line end; remove that")
	case len(settings.KeyField) > maxKeyFieldBytes:
		return problem.Invalid("key_field is over %d bytes; name one member, as in /repository/id", maxKeyFieldBytes)
	}
	if _, err := rules.key(secret); err != nil {
		return problem.Invalid("secret: %v", err)
	}
	return ingest.Options{Format: ingest.JSON, KeyField: settings.KeyField}.Check()
}

// verify refuses a delivery that none of the secrets has signed, or that was signed too long ago.
func (s *sender) verify(c claim, body []byte, secrets []meta.Secret, now time.Time) error {
	if len(c.signatures) == 0 {
		return problem.New(problem.Unauthenticated,
			"the header %s is missing or malformed; give the sender the hook's secret, and check the hook's sender", s.signatureHeader)
	}
	signed := slices.ContainsFunc(secrets, func(secret meta.Secret) bool { return s.signedWith(secret, c, body) })
	if !signed {
		return problem.New(problem.Unauthenticated,
			"the signature is wrong; check that the sender has the hook's secret, and that no proxy changes the body")
	}
	if s.timed && !isRecent(c.timestamp, now) {
		return problem.New(problem.Unauthenticated,
			"the signed time is over %.0f minutes from this node's clock, as in a replay; check both clocks", tolerance.Minutes())
	}
	return nil
}

func (s *sender) signedWith(secret meta.Secret, c claim, body []byte) bool {
	key, err := s.key(secret)
	if err != nil {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(c.prefix))
	mac.Write(body)
	expected := mac.Sum(nil)
	// hmac.Equal takes constant time, so a forger cannot learn the signature byte by byte.
	return slices.ContainsFunc(c.signatures, func(signature []byte) bool { return hmac.Equal(signature, expected) })
}

func isRecent(unixSeconds string, now time.Time) bool {
	seconds, err := strconv.ParseInt(unixSeconds, 10, 64)
	return err == nil && now.Add(-tolerance).Unix() <= seconds && seconds <= now.Add(tolerance).Unix()
}
