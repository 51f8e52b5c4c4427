package server

import (
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// applyPush returns a queue's push settings after a request, or nil if the request ends the push. secret is set if one was made.
func (rq *request) applyPush(stored []byte, in *api.PushSettings) (next []byte, secret string, err error) {
	if *in == (api.PushSettings{}) {
		return nil, "", nil
	}
	patch := broker.PushPatch{URL: in.URL, Concurrency: in.Concurrency, Headers: orZero(in.Headers), RotateSecret: orZero(in.RotateSecret)}
	if in.Timeout != nil {
		timeout, err := parseDuration("push.timeout", in.Timeout)
		if err != nil {
			return nil, "", err
		}
		patch.Timeout = &timeout
	}
	rq.Response().Header()["Cache-Control"] = noStore
	return rq.call.ApplyPush(stored, patch)
}

// showPush returns nil for a queue that does not push.
func showPush(stored []byte, admin bool) (*api.Push, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	shown, err := broker.ShowPush(stored, admin)
	if err != nil {
		return nil, err
	}
	answer := &api.Push{URL: shown.URL, Concurrency: shown.Concurrency, Timeout: timeparse.FormatDuration(shown.Timeout)}
	if len(shown.HeaderNames) > 0 {
		answer.HeaderNames = &shown.HeaderNames
	}
	return answer, nil
}
