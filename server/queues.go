package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/jsonmatch"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// ListQueues lists the queues that the caller may use.
func (s *Server) ListQueues(c echo.Context, params api.ListQueuesParams) error {
	rq := requestOf(c)
	page, err := parsePage(params.Limit, params.After)
	if err != nil {
		return err
	}
	states, more, err := rq.call.Queues().List(page)
	if err != nil {
		return err
	}
	list := api.QueueList{Queues: make([]api.Queue, len(states)), HasMore: more}
	for i := range states {
		list.Queues[i], err = rq.queueAnswer(&states[i])
		if err != nil {
			return err
		}
	}
	return rq.sendJSON(http.StatusOK, list)
}

// GetQueue describes a queue.
func (s *Server) GetQueue(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	state, err := rq.call.Queues().Describe(name)
	if err != nil {
		return err
	}
	return rq.sendQueue(http.StatusOK, state, "")
}

// CreateQueue creates a queue, or confirms that it exists with the settings given.
func (s *Server) CreateQueue(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	edit := queueEdit{rq: rq}
	if err := rq.decode(&edit.given); err != nil {
		return err
	}
	from, err := parsePosition("from", edit.given.From)
	if err != nil {
		return err
	}
	state, created, err := rq.call.Queues().Create(name, from, edit.apply)
	if err != nil {
		return err
	}
	if created {
		return rq.sendQueue(http.StatusCreated, state, edit.secret)
	}
	return rq.sendQueue(http.StatusOK, state, "")
}

// AlterQueue changes the settings given.
func (s *Server) AlterQueue(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	edit := queueEdit{rq: rq}
	if err := rq.decode(&edit.given); err != nil {
		return err
	}
	state, err := rq.call.Queues().Alter(name, edit.apply)
	if err != nil {
		return err
	}
	return rq.sendQueue(http.StatusOK, state, edit.secret)
}

// DeleteQueue deletes a queue.
func (s *Server) DeleteQueue(c echo.Context, name api.QueueName) error {
	if err := requestOf(c).call.Queues().Delete(name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// Redrive gives a queue its dead letters.
func (s *Server) Redrive(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	// It takes no settings, and one that was sent must not seem to have been heeded.
	if err := rq.decode(&struct{}{}); err != nil {
		return err
	}
	count, err := rq.call.Queues().Redrive(name)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.RedriveResult{Count: count})
}

// queueEdit is the body of a request that creates or alters a queue.
type queueEdit struct {
	rq    *request
	given api.QueueSettings
	// secret is the signing secret that apply last made, or "".
	secret string
}

func (e *queueEdit) apply(s *broker.QueueSettings) error {
	given := &e.given
	setIfGiven(&s.Topic, given.Topic)
	setIfGiven(&s.From, given.From)
	setIfGiven(&s.Ordered, given.Ordered)
	setIfGiven(&s.MaxAttempts, given.MaxAttempts)
	setIfGiven(&s.DeadLetterTopic, given.DeadLetterTopic)
	setIfGiven(&s.Paused, given.Paused)
	return cmp.Or(
		setDuration(&s.Lease, "lease", given.Lease),
		setDuration(&s.Backoff, "backoff", given.Backoff),
		setDuration(&s.MaxBackoff, "max_backoff", given.MaxBackoff),
		setMatch(&s.Match, given.Match),
		e.setPush(s),
	)
}

func (e *queueEdit) setPush(s *broker.QueueSettings) (err error) {
	if e.given.Push == nil {
		return nil
	}
	// Only an admin may learn, from a refusal, where this server will send.
	if e.given.Push.URL != nil {
		if err := e.rq.call.Require(broker.Everything, broker.ActionAdmin); err != nil {
			return err
		}
	}
	s.Push, e.secret, err = e.rq.applyPush(s.Push, e.given.Push)
	return err
}

func setIfGiven[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

func setDuration(setting *time.Duration, name string, given *string) (err error) {
	if given != nil {
		*setting, err = parseDuration(name, given)
	}
	return err
}

func setMatch(setting *string, given []byte) error {
	if len(given) == 0 || string(given) == "null" {
		return nil
	}
	pattern, err := jsonmatch.Parse(given)
	if err != nil {
		return problem.Invalid("match: %v", err)
	}
	if pattern.IsEmptyObject() {
		*setting = ""
		return nil
	}
	compact := jsontext.Value(given).Clone()
	err = compact.Compact()
	*setting = string(compact)
	return err
}

func (rq *request) sendQueue(status int, state *broker.QueueState, secret string) error {
	q, err := rq.queueAnswer(state)
	if err != nil {
		return err
	}
	if secret != "" && q.Push != nil {
		q.Push.Secret = &secret
		rq.Response().Header().Set("Cache-Control", "no-store")
	}
	return rq.sendJSON(status, q)
}

func (rq *request) queueAnswer(s *broker.QueueState) (q api.Queue, err error) {
	q = api.Queue{
		Name:            s.Name,
		Topic:           s.Topic,
		From:            s.From,
		Ordered:         s.Ordered,
		Lease:           timeparse.FormatDuration(s.Lease),
		MaxAttempts:     s.MaxAttempts,
		Backoff:         timeparse.FormatDuration(s.Backoff),
		MaxBackoff:      timeparse.FormatDuration(s.MaxBackoff),
		DeadLetterTopic: s.DeadLetterTopic,
		Paused:          s.Paused,
		Waiting:         s.Waiting,
		Leased:          s.Leased,
		Delayed:         s.Delayed,
		Dead:            s.Dead,
		Expired:         s.Expired,
		OldestSeconds:   float64(s.Oldest.Milliseconds()) / 1000,
	}
	if s.Match != "" {
		q.Match = []byte(s.Match)
	}
	if s.LastError != "" {
		q.LastError = &s.LastError
	}
	if len(s.Push) > 0 {
		admin := rq.call.Require(broker.Everything, broker.ActionAdmin) == nil
		q.Push, err = showPush(s.Push, admin)
	}
	return q, err
}
