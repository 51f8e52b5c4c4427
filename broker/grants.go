package broker

import (
	"slices"
	"strings"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// Action is what a grant allows. None implies another, except admin. The names are stored.
type Action string

// The actions.
const (
	ActionProduce Action = "produce"
	ActionConsume Action = "consume"
	ActionManage  Action = "manage"
	ActionGroup   Action = "group"
	ActionQueue   Action = "queue"
	ActionAdmin   Action = "admin"
	// ActionTransaction is on Kafka's transactional ids.
	ActionTransaction Action = "transaction"
)

// TopicActions are the actions on topics. Any of them lets a principal see that a topic exists, and describe it.
var TopicActions = []Action{ActionProduce, ActionConsume, ActionManage}

var allActions = []Action{ActionProduce, ActionConsume, ActionManage, ActionGroup, ActionQueue, ActionTransaction, ActionAdmin}

// Everything is the resource that covers every name, and the only one for ActionAdmin.
const Everything = "*"

const maxGrants = 100

// Require refuses a principal that has none of the actions on the name. Every part of a Call does
// this itself. A listener may do it sooner as well, so as not to read a request that will be refused.
func (c *Call) Require(name string, actions ...Action) error {
	if err := c.requireToken(); err != nil {
		return err
	}
	if c.may(name, actions...) {
		return nil
	}
	words := make([]string, len(actions))
	for i, action := range actions {
		words[i] = string(action)
	}
	return problem.New(problem.Forbidden, "the token %s lacks %s on %.300q; ask an admin for a token with that grant",
		c.principal.tokenName(), strings.Join(words, " or "), name)
}

// requireToken refuses a principal that has no token, or one that was revoked before the call began.
func (c *Call) requireToken() error {
	if !c.broker.RequiresToken() {
		return nil
	}
	if c.principal.token == nil {
		return problem.New(problem.Unauthenticated, "this server needs a token")
	}
	if c.tokenChecked || !c.principal.revocable() {
		return nil
	}
	_, err := c.metadata()
	return err
}

// may looks only at the principal's grants. Lists use it, after requireToken, to leave names out.
func (c *Call) may(name string, actions ...Action) bool {
	if !c.broker.RequiresToken() {
		return true
	}
	for _, grant := range c.principal.token.Grants {
		action := Action(grant.Action)
		if action == ActionAdmin {
			return true
		}
		if slices.Contains(actions, action) && covers(grant.Resource, name) {
			return true
		}
	}
	return false
}

// covers reports whether a grant's resource, a name or a prefix followed by *, matches the name.
func covers(resource, name string) bool {
	prefix, isPrefix := strings.CutSuffix(resource, "*")
	if isPrefix {
		return strings.HasPrefix(name, prefix)
	}
	return resource == name
}

func checkGrants(grants []meta.Grant) error {
	if len(grants) > maxGrants {
		return problem.Invalid("grants has %d entries, over the limit of %d; a prefix such as orders* covers many names", len(grants), maxGrants)
	}
	for i, grant := range grants {
		action := Action(grant.Action)
		switch {
		case !slices.Contains(allActions, action):
			return problem.Invalid("grants[%d].action must be produce, consume, manage, group, queue, transaction or admin, not %.100q", i, action)
		case action == ActionAdmin && grant.Resource != Everything:
			return problem.Invalid("grants[%d].resource must be * for admin, which allows everything; for some topics, grant manage", i)
		case !validResource(grant.Resource):
			return problem.Invalid("grants[%d].resource must be a name, or the start of one followed by *, not %.300q", i, grant.Resource)
		}
	}
	return nil
}

// validResource takes a prefix if some name can start with it.
func validResource(resource string) bool {
	name, isPrefix := strings.CutSuffix(resource, "*")
	if isPrefix {
		name += "x"
	}
	return meta.CheckName("resource", name) == nil
}
