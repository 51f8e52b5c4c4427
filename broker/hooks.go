package broker

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/hooks"
)

// Hooks makes, describes and deletes hooks, all of which needs admin.
type Hooks struct{ call *Call }

// Hooks returns the call's way to hooks.
func (c *Call) Hooks() Hooks { return Hooks{c} }

// HookState is a hook without its secrets, which so never reach a listener.
type HookState struct {
	Name string
	meta.HookSettings
	// OldSecretUntilMs is when the secret before this one stops verifying, or 0 if there was none.
	OldSecretUntilMs int64
}

func hookState(h *meta.Hook) HookState {
	return HookState{Name: h.Name, HookSettings: h.HookSettings, OldSecretUntilMs: h.Secrets.PreviousUntilMs}
}

// Put makes or replaces a hook.
func (hs Hooks) Put(name string, settings meta.HookSettings, secret meta.Secret) (state HookState, created bool, err error) {
	c := hs.call
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return HookState{}, false, err
	}
	if err := meta.CheckName("hook", name); err != nil {
		return HookState{}, false, err
	}
	if err := hooks.Check(settings, secret); err != nil {
		return HookState{}, false, err
	}
	hook, created, err := c.broker.node.PutHook(c.ctx(), name, settings, secret)
	if err != nil {
		return HookState{}, false, err
	}
	c.broker.log.Info("hook set", "name", name, "topic", hook.Topic, "sender", hook.Sender, "by", c.principal.String())
	return hookState(hook), created, nil
}

// Describe describes one hook.
func (hs Hooks) Describe(name string) (HookState, error) {
	current, err := hs.metadata()
	if err != nil {
		return HookState{}, err
	}
	hook, err := current.Hook(name)
	if err != nil {
		return HookState{}, err
	}
	return hookState(hook), nil
}

// List describes a page of the hooks, and says whether more follow.
func (hs Hooks) List(page Page) (states []HookState, more bool, err error) {
	current, err := hs.metadata()
	if err != nil {
		return nil, false, err
	}
	listed, more := pageOf(current.Hooks(), page, func(h *meta.Hook) string { return h.Name }, func(string) bool { return true })
	for _, hook := range listed {
		states = append(states, hookState(hook))
	}
	return states, more, nil
}

// Delete deletes a hook. Its secrets verify nothing from then on.
func (hs Hooks) Delete(name string) error {
	c := hs.call
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return err
	}
	if err := c.broker.node.DeleteHook(c.ctx(), name); err != nil {
		return err
	}
	c.broker.log.Info("hook deleted", "name", name, "by", c.principal.String())
	return nil
}

func (hs Hooks) metadata() (*meta.Metadata, error) {
	if err := hs.call.Require(Everything, ActionAdmin); err != nil {
		return nil, err
	}
	return hs.call.metadata()
}
