package server

import (
	"net/url"
	"slices"
	"strings"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// The actions that a token can be granted. None implies another, except admin.
const (
	actionProduce = "produce"
	actionConsume = "consume"
	actionManage  = "manage"
	actionGroup   = "group"
	actionAdmin   = "admin"
)

var topicActions = []string{actionProduce, actionConsume, actionManage}

// accessRule says who may call an operation. The zero rule admits only an admin,
// so an operation that is missing from accessRules is closed.
type accessRule struct {
	public, anyToken bool
	// The token needs one of actions on the name in the path parameter.
	parameter string
	actions   []string
	// tokenInQuery, if set, says whether this request may carry access_token.
	tokenInQuery func(*request) bool
	// duringOutage accepts the tokens that this node last knew if it finds no majority.
	duringOutage bool
}

func onTopic(actions ...string) accessRule { return accessRule{parameter: "topic", actions: actions} }

func (r accessRule) withTokenInQuery(when func(*request) bool) accessRule {
	r.tokenInQuery = when
	return r
}

func isStream(rq *request) bool { return rq.accepted() == asEvents }

var onGroup = accessRule{parameter: "group", actions: []string{actionGroup}}

// accessRules is keyed by operationId. The handlers of poll and transact check
// the names in their bodies with allow, and lists leave out what a token may not use.
var accessRules = map[string]accessRule{
	"getHealth":    {public: true},
	"getReadiness": {public: true},
	"getSpec":      {public: true},
	"getDocs":      {public: true},
	"getConsole":   {public: true},

	"getMetrics": {anyToken: true, duringOutage: true},
	"getCluster": {anyToken: true, duringOutage: true},
	"listTopics": {anyToken: true},
	"listGroups": {anyToken: true},
	"transact":   {anyToken: true},

	"getTopic":      onTopic(topicActions...),
	"getPartition":  onTopic(topicActions...),
	"createTopic":   onTopic(actionManage),
	"alterTopic":    onTopic(actionManage),
	"deleteTopic":   onTopic(actionManage),
	"trimPartition": onTopic(actionManage),

	"produce":          onTopic(actionProduce),
	"producePartition": onTopic(actionProduce),
	"ingest":           onTopic(actionProduce).withTokenInQuery(func(*request) bool { return true }),

	"fetchTopic":      onTopic(actionConsume).withTokenInQuery(isStream),
	"fetchPartition":  onTopic(actionConsume).withTokenInQuery(isStream),
	"getRecord":       onTopic(actionConsume),
	"getRecordValue":  onTopic(actionConsume),
	"getLatestRecord": onTopic(actionConsume),
	"getTopicSkew":    onTopic(actionConsume), // It shows keys.

	"getGroup":    onGroup,
	"deleteGroup": onGroup,
	"poll":        onGroup,
	"heartbeat":   onGroup,
	"leaveGroup":  onGroup,
	"commit":      onGroup,
	"listCommits": onGroup,
	"resetGroup":  onGroup,
}

func (r accessRule) check(rq *request) error {
	if r.anyToken {
		return nil
	}
	if r.parameter == "" {
		return rq.require("*", actionAdmin)
	}
	name := rq.Param(r.parameter)
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return rq.require(name, r.actions...)
}

// allow refuses a caller that lacks the action on the named topic or group.
// Call it before looking the name up, so that a refusal does not tell what exists.
func (rq *request) allow(action, name string) error { return rq.require(name, action) }

// require is allow for any one of several actions.
func (rq *request) require(name string, actions ...string) error {
	if rq.may(name, actions...) {
		return nil
	}
	return problem.New(problem.Forbidden, "the token %s lacks %s on %.300q; ask an admin for a token with that grant",
		rq.token, strings.Join(actions, " or "), name)
}

func (rq *request) may(name string, actions ...string) bool {
	if rq.server.cfg.AdminToken == "" {
		return true
	}
	return rq.caller != nil && slices.ContainsFunc(rq.caller.Grants, func(g cluster.Grant) bool {
		return g.Action == actionAdmin || slices.Contains(actions, g.Action) && covers(g.Resource, name)
	})
}

func covers(resource, name string) bool {
	if prefix, wild := strings.CutSuffix(resource, "*"); wild {
		return strings.HasPrefix(name, prefix)
	}
	return resource == name
}

func (rq *request) seesTopic(name string) bool { return rq.may(name, topicActions...) }

func (rq *request) sees(action, name string) bool { return rq.may(name, action) }
