package meta

import (
	"cmp"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const maxHooks = 1000

// Hook stores the webhooks of one sender in a topic. It is shared and never changed.
type Hook struct {
	Name string `json:"name"`
	HookSettings
	Secrets Secrets `json:"secrets"`
}

// HookSettings are what a user chooses about a hook, but for its secret. Package hooks knows the senders.
type HookSettings struct {
	// Topic is a name, so a hook outlives its topic and serves the next of that name.
	Topic    string `json:"topic"`
	Sender   string `json:"sender"`
	KeyField string `json:"key_field,omitempty"`
}

// Hooks returns every hook, sorted by name. The caller must not change the slice.
func (m *Metadata) Hooks() []*Hook { return m.HookList }

func (m *Metadata) findHook(name string) (place int, found bool) {
	return slices.BinarySearchFunc(m.HookList, name, func(h *Hook, name string) int { return cmp.Compare(h.Name, name) })
}

// Hook returns the hook of that name, or hook_not_found.
func (m *Metadata) Hook(name string) (*Hook, error) {
	if place, found := m.findHook(name); found {
		return m.HookList[place], nil
	}
	if err := cmp.Or(CheckName("hook", name), m.incomplete); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.HookNotFound, "there is no hook %s; check the name, or have an admin create it", name)
}

// PlanPutHook returns the change that makes or replaces a hook, or nil if the hook is so already.
func (m *Metadata) PlanPutHook(name string, settings HookSettings, secret Secret, now time.Time) (*Change, error) {
	topic, err := m.Topic(settings.Topic)
	if err != nil {
		return nil, err
	}
	if topic.Compact {
		return nil, problem.Invalid("topic %s is compacted, so it would refuse an event that has no key; use a topic without compact", topic.Name)
	}
	if topic.IndexKeys {
		return nil, problem.Invalid("topic %s has index_keys, so it would refuse an event that has no key; use a topic without index_keys", topic.Name)
	}
	if topic.Schema != "" {
		return nil, problem.Invalid("topic %s has a schema, so it could refuse an event; use a topic without schema", topic.Name)
	}
	old := &Hook{}
	if place, found := m.findHook(name); found {
		old = m.HookList[place]
	} else if len(m.HookList) >= maxHooks {
		return nil, problem.Invalid("there are %d hooks, which is the limit; delete some first", maxHooks)
	}

	hook := &Hook{Name: name, HookSettings: settings, Secrets: Secrets{Current: secret}}
	// One sender's secret means nothing under another's rules.
	if old.Sender == settings.Sender {
		hook.Secrets = old.Secrets.Rotated(secret, now)
	}
	if *hook == *old {
		return nil, nil
	}
	return &Change{Hook: hook}, nil
}

func (c *Change) touchesHooks() bool { return c.Hook != nil || c.DeleteHook != "" }

// checkSchemaAgainstHooks refuses a schema on a topic that a hook writes to. A hook outlives its topic, so a new topic can have one too.
func (m *Metadata) checkSchemaAgainstHooks(t *Topic) error {
	if t.Schema == "" {
		return nil
	}
	for _, hook := range m.HookList {
		if hook.Topic == t.Name {
			return problem.Invalid("hook %s stores its events in topic %s, and a schema could refuse one; delete the hook first, or use another topic", hook.Name, t.Name)
		}
	}
	return nil
}

// hooksConflict also keeps a hook and a schema that were planned at the same time from meeting on one topic.
func (m *Metadata) hooksConflict(c *Change) bool {
	if c.Topic != nil && m.checkSchemaAgainstHooks(c.Topic) != nil {
		return true
	}
	if c.Hook != nil {
		if topic, err := m.Topic(c.Hook.Topic); err == nil && topic.Schema != "" {
			return true
		}
	}
	return c.touchesHooks() && m.HooksChanged > c.Base
}

func (m *Metadata) changeHooks(c *Change) {
	if !c.touchesHooks() {
		return
	}
	m.HooksChanged = m.Version
	m.HookList = slices.DeleteFunc(slices.Clone(m.HookList), func(h *Hook) bool {
		return h.Name == c.DeleteHook || (c.Hook != nil && h.Name == c.Hook.Name)
	})
	if c.Hook != nil {
		place, _ := m.findHook(c.Hook.Name)
		m.HookList = slices.Insert(m.HookList, place, c.Hook)
	}
}
