package broker

import (
	"time"

	"github.com/brocklog/brock/queues/push"
)

// What a request sets of a queue's push, and what an answer may tell of it.
type (
	PushPatch = push.Patch
	PushShown = push.Shown
)

// ApplyPush is push.Guard.Apply under this node's allowlist. It needs admin, since a push sends a topic's records elsewhere.
func (c *Call) ApplyPush(stored []byte, patch PushPatch) (next []byte, newSecret string, err error) {
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return nil, "", err
	}
	return c.broker.pushGuard.Apply(c.ctx(), stored, patch, time.Now())
}

// ShowPush describes a queue's stored push settings. The URL's path is only for an admin.
func ShowPush(stored []byte, admin bool) (PushShown, error) { return push.Show(stored, admin) }
