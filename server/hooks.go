package server

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

const hookEventsRoute = "/v1/hooks/:hook/events"

// PutHook makes or replaces a hook.
func (s *Server) PutHook(c echo.Context, name api.HookName) error {
	rq := requestOf(c)
	var body api.HookSettings
	if err := rq.decode(&body); err != nil {
		return err
	}
	settings := meta.HookSettings{Topic: body.Topic, Sender: body.Sender, KeyField: orZero(body.KeyField)}
	hook, created, err := rq.call.Hooks().Put(name, settings, meta.Secret(body.Secret))
	if err != nil {
		return err
	}
	if created {
		return rq.sendJSON(http.StatusCreated, hookAnswer(hook))
	}
	return rq.sendJSON(http.StatusOK, hookAnswer(hook))
}

// GetHook describes a hook.
func (s *Server) GetHook(c echo.Context, name api.HookName) error {
	rq := requestOf(c)
	hook, err := rq.call.Hooks().Describe(name)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, hookAnswer(hook))
}

// ListHooks lists a page of the hooks.
func (s *Server) ListHooks(c echo.Context, params api.ListHooksParams) error {
	rq := requestOf(c)
	page, err := parsePage(params.Limit, params.After)
	if err != nil {
		return err
	}
	listed, more, err := rq.call.Hooks().List(page)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.HookList{Hooks: converted(listed, hookAnswer), HasMore: more})
}

// DeleteHook deletes a hook.
func (s *Server) DeleteHook(c echo.Context, name api.HookName) error {
	if err := requestOf(c).call.Hooks().Delete(name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// DeliverEvent stores a webhook that the hook's sender has signed.
func (s *Server) DeliverEvent(c echo.Context, name api.HookName, _ api.DeliverEventParams) error {
	rq := requestOf(c)
	receiver, err := rq.call.Receiver(name)
	if err != nil {
		return err
	}
	// The signature is of the bytes as they were sent, so nothing is decompressed.
	if err := rq.receive(); err != nil {
		return err
	}
	accepted, err := receiver.Receive(broker.Webhook{Header: rq.Request().Header.Get, Body: rq.bodyBuffer.B})
	switch {
	case err != nil:
		return err
	case accepted.WantsEmptyAnswer:
		return c.NoContent(http.StatusOK)
	case accepted.Handshake:
		return rq.sendJSON(http.StatusOK, api.EventResult{Challenge: &accepted.Challenge})
	}
	return rq.sendJSON(http.StatusOK, api.EventResult{
		Partition: &accepted.Partition,
		Offset:    new(int64(accepted.Offset)),
		Duplicate: &accepted.Duplicate,
	})
}

func hookAnswer(h broker.HookState) api.Hook {
	answer := api.Hook{Name: h.Name, Topic: h.Topic, Sender: h.Sender}
	if h.KeyField != "" {
		answer.KeyField = &h.KeyField
	}
	if h.OldSecretUntilMs > time.Now().UnixMilli() {
		answer.OldSecretUntil = new(timeparse.FormatTime(h.OldSecretUntilMs))
	}
	return answer
}
