package rules

import (
	"bytes"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
)

// Limits on a queue's settings, and on the requests that override them.
const (
	MinLease    = time.Second
	MaxLease    = 12 * time.Hour
	MaxDelay    = 365 * 24 * time.Hour
	MaxAttempts = 10_000

	maxPushBytes = 64 << 10
)

// Settings are what a user chooses about a queue, and what identifies it. They are stored as JSON.
type Settings struct {
	Name string `json:"name"`
	// ID tells the queue from earlier and later ones of its name, and Revision these settings from its others.
	ID       string `json:"id"`
	Revision string `json:"revision"`

	Topic   string       `json:"topic"`
	TopicID meta.TopicID `json:"topic_id"`
	// From is the position as it was written.
	From    string `json:"from"`
	Ordered bool   `json:"ordered,omitempty"`
	// Match is a jsonmatch pattern, or "".
	Match           string        `json:"match,omitempty"`
	Lease           time.Duration `json:"lease_ns"`
	MaxAttempts     int           `json:"max_attempts"`
	Backoff         time.Duration `json:"backoff_ns"`
	MaxBackoff      time.Duration `json:"max_backoff_ns"`
	DeadLetterTopic string        `json:"dead_letter_topic"`
	Paused          bool          `json:"paused,omitempty"`
	// PauseReason is set if the queue's pusher paused it.
	PauseReason string `json:"pause_reason,omitempty"`
	// Push belongs to the pusher and holds secrets. It is empty unless the queue pushes.
	Push []byte `json:"push,omitempty"`
}

// DefaultSettings returns those of a new queue, which still needs a topic.
func DefaultSettings(name string) Settings {
	return Settings{
		Name:            name,
		From:            "earliest",
		Lease:           30 * time.Second,
		MaxAttempts:     10,
		Backoff:         time.Second,
		MaxBackoff:      10 * time.Minute,
		DeadLetterTopic: name + ".dead",
	}
}

// Check refuses settings that no queue may have.
func (s *Settings) Check() error {
	switch {
	case s.Topic == "":
		return problem.Invalid("topic is required; name the topic whose records the queue hands out")
	case s.MaxAttempts < 1 || s.MaxAttempts > MaxAttempts:
		return problem.Invalid("max_attempts must be from 1 to %d, not %d", MaxAttempts, s.MaxAttempts)
	case s.Backoff < 0 || s.MaxBackoff > MaxDelay:
		return problem.Invalid("backoff and max_backoff must be from 0 to 365d")
	case s.Backoff > s.MaxBackoff:
		return problem.Invalid("backoff, %s, is longer than max_backoff, %s; change one of them",
			timeparse.FormatDuration(s.Backoff), timeparse.FormatDuration(s.MaxBackoff))
	case s.DeadLetterTopic == s.Topic:
		return problem.Invalid("dead_letter_topic cannot be the queue's own topic, where a letter would come round again; name another")
	case len(s.Push) > maxPushBytes:
		return problem.Invalid("push takes %d bytes, over the limit of %d; give it fewer headers", len(s.Push), maxPushBytes)
	}
	if err := meta.CheckName("dead_letter_topic", s.DeadLetterTopic); err != nil {
		return err
	}
	return CheckLease(s.Lease)
}

// CheckLease refuses a lease that is too short or too long.
func CheckLease(lease time.Duration) error {
	if lease < MinLease || lease > MaxLease {
		return problem.Invalid("lease must be from 1s to 12h, not %s", timeparse.FormatDuration(lease))
	}
	return nil
}

// Differences names the settings that differ from old: those that are fixed at creation, and the others.
func (s *Settings) Differences(old *Settings) (fixed, changeable []string) {
	note := func(list *[]string, name string, differs bool) {
		if differs {
			*list = append(*list, name)
		}
	}
	note(&fixed, "topic", s.Topic != old.Topic)
	note(&fixed, "from", s.From != old.From)
	note(&fixed, "ordered", s.Ordered != old.Ordered)
	note(&changeable, "match", s.Match != old.Match)
	note(&changeable, "lease", s.Lease != old.Lease)
	note(&changeable, "max_attempts", s.MaxAttempts != old.MaxAttempts)
	note(&changeable, "backoff", s.Backoff != old.Backoff)
	note(&changeable, "max_backoff", s.MaxBackoff != old.MaxBackoff)
	note(&changeable, "dead_letter_topic", s.DeadLetterTopic != old.DeadLetterTopic)
	note(&changeable, "paused", s.Paused != old.Paused)
	note(&changeable, "push", !bytes.Equal(s.Push, old.Push))
	return fixed, changeable
}

// backoffMs is the wait after a failed attempt. Up to a quarter is taken off, by a number that every replica has.
func (s *Settings) backoffMs(attempt int, seed uint64) int64 {
	wait := s.Backoff.Milliseconds()
	longest := s.MaxBackoff.Milliseconds()
	for ; attempt > 1 && 0 < wait && wait < longest; attempt-- {
		wait *= 2
	}
	wait = min(wait, longest)
	const golden = 0x9e3779b97f4a7c15
	chance := int64(seed * golden >> 54) // from 0 to 1023
	return wait - wait*chance/4096
}
