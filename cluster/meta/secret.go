package meta

import (
	"fmt"
	"io"
	"log/slog"
	"time"
)

// Secret is text that the cluster must keep and never show. The metadata stores it as it is,
// since it is needed to sign. Formatted or logged, it is only a placeholder.
type Secret string

const hidden = "(hidden)"

// Format hides the secret under every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// LogValue hides the secret from a logger.
func (Secret) LogValue() slog.Value { return slog.StringValue(hidden) }

// RotationOverlap is how long a secret stays in use after it is replaced.
const RotationOverlap = day

// Secrets is a signing secret, and the one that it replaced.
type Secrets struct {
	Current  Secret `json:"current"`
	Previous Secret `json:"previous,omitempty"`
	// PreviousUntilMs is when Previous goes out of use.
	PreviousUntilMs int64 `json:"previous_until_ms,omitempty"`
}

// Rotated returns the secrets once next is the current one. If it already is, nothing changes, so a repeat is safe.
func (s Secrets) Rotated(next Secret, now time.Time) Secrets {
	switch s.Current {
	case next:
		return s
	case "":
		return Secrets{Current: next}
	}
	return Secrets{Current: next, Previous: s.Current, PreviousUntilMs: now.Add(RotationOverlap).UnixMilli()}
}

// InUse returns the secrets that sign and verify at a time, the current one first.
func (s Secrets) InUse(now time.Time) []Secret {
	if now.UnixMilli() < s.PreviousUntilMs {
		return []Secret{s.Current, s.Previous}
	}
	return []Secret{s.Current}
}
