package replica

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// maxMessageBytes bounds the messages that wait for the loop. Raft sends again what is dropped.
	maxMessageBytes = 128 << 20
	// itemOverheadBytes is charged for each write or message, so that empty ones are bounded too.
	itemOverheadBytes = 512
	maxCalls          = 20_000
)

// mail is what has arrived for the loop since it last looked. Each list is in the order of arrival.
type mail struct {
	submissions     []*Pending
	submissionBytes int64
	messages        []envelope
	messageBytes    int
	calls           []func()
}

// inbox is the only way into the loop. It is safe for concurrent use.
type inbox struct {
	wake   Signal
	budget writeBudget
	// blocked says that the loop is waiting for the disk to take a commit.
	blocked atomic.Bool
	// spare holds released submissions. It is the node's own, because a timer cannot pass from one simulation to the next.
	spare sync.Pool

	mu     sync.Mutex
	mail   mail
	closed bool
}

// put runs add on the mail, and reports false instead if the loop has ended.
func (in *inbox) put(add func(*mail)) bool {
	in.mu.Lock()
	open := !in.closed
	if open {
		add(&in.mail)
	}
	in.mu.Unlock()
	in.wake.Raise()
	return open
}

// take returns the mail. It uses the slices of spent, which the loop has finished with, for the next.
func (in *inbox) take(spent mail) mail {
	clear(spent.submissions)
	clear(spent.messages)
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.mail
	in.mail = mail{submissions: spent.submissions[:0], messages: spent.messages[:0]}
	return taken
}

// close refuses all later mail, and returns the last.
func (in *inbox) close() mail {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	return in.mail
}

func (in *inbox) waitingSubmissions() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.mail.submissions)
}

func (in *inbox) deliver(messages []envelope, bytes int) {
	in.put(func(m *mail) {
		if m.messageBytes < maxMessageBytes {
			m.messages = append(m.messages, messages...)
			m.messageBytes += bytes + len(messages)*itemOverheadBytes
		}
	})
}

// post has the loop run f, unless it has ended or is far behind.
func (in *inbox) post(f func()) (posted bool) {
	in.put(func(m *mail) {
		posted = len(m.calls) < maxCalls
		if posted {
			m.calls = append(m.calls, f)
		}
	})
	return posted
}

// inLoop has the loop run f, and returns f's error. If ctx ends first, f never runs.
func (h *Host) inLoop(ctx context.Context, f func(*loop) error) (err error) {
	if h.shared.inbox.blocked.Load() {
		return errLoopAway
	}
	// Whoever sets claimed first decides: the loop runs f, or the caller gives up.
	var claimed atomic.Bool
	done := make(chan struct{})
	posted := h.shared.inbox.post(func() {
		if claimed.CompareAndSwap(false, true) {
			err = f(h.loop)
			close(done)
		}
	})
	if !posted {
		return errLoopAway
	}
	select {
	case <-done:
		return err
	case <-ctx.Done():
	case <-h.shared.ctx.Done():
	}
	if claimed.CompareAndSwap(false, true) {
		return errLoopAway
	}
	<-done
	return err
}
