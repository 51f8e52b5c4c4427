package server

import (
	"net/url"
	"strings"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
)

// accessRule says who may call an operation. The broker checks grants again when it does the work.
// Checking here too refuses a stranger before its body is read, and covers routes that touch no data.
// The zero rule admits only an admin, so an operation that is missing from accessRules is closed.
type accessRule struct {
	public, anyToken bool
	// anyQuery ignores the query, where the caller is not ours to instruct.
	anyQuery bool
	// The token needs one of actions on the name in the path parameter.
	parameter string
	actions   []broker.Action
	// tokenInQuery, if set, says whether this request may carry access_token.
	tokenInQuery func(*request) bool
	// duringOutage accepts the tokens that this node last knew if it finds no majority.
	duringOutage bool
}

func onTopic(actions ...broker.Action) accessRule {
	return accessRule{parameter: "topic", actions: actions}
}

func (r accessRule) withTokenInQuery(when func(*request) bool) accessRule {
	r.tokenInQuery = when
	return r
}

func isStream(rq *request) bool { return rq.accepted() == asEvents }

var onGroup = accessRule{parameter: "group", actions: []broker.Action{broker.ActionGroup}}

var onQueue = accessRule{parameter: "queue", actions: []broker.Action{broker.ActionQueue}}

// accessRules is keyed by operationId. The broker checks the names in a body, and leaves out of a list what a token may not use.
var accessRules = map[string]accessRule{
	"getHealth":    {public: true},
	"getReadiness": {public: true},
	"getSpec":      {public: true},
	"getDocs":      {public: true},
	"getConsole":   {public: true},

	// The broker verifies its signature.
	"deliverEvent": {public: true, anyQuery: true},

	"getMetrics": {anyToken: true, duringOutage: true},
	"getCluster": {anyToken: true, duringOutage: true},
	"listTopics": {anyToken: true},
	"listGroups": {anyToken: true},
	"transact":   {anyToken: true},

	"listTransactions": {anyToken: true},
	"abortTransaction": {parameter: "id", actions: []broker.Action{broker.ActionTransaction}},

	"listQueues":  {anyToken: true},
	"createQueue": onQueue,
	"getQueue":    onQueue,
	"alterQueue":  onQueue,
	"deleteQueue": onQueue,
	"receive":     onQueue,
	"ack":         onQueue,
	"nack":        onQueue,
	"extend":      onQueue,
	"redrive":     onQueue,

	"getTopic":      onTopic(broker.TopicActions...),
	"getPartition":  onTopic(broker.TopicActions...),
	"createTopic":   onTopic(broker.ActionManage),
	"alterTopic":    onTopic(broker.ActionManage),
	"deleteTopic":   onTopic(broker.ActionManage),
	"trimPartition": onTopic(broker.ActionManage),
	"eraseKey":      onTopic(broker.ActionManage),

	"produce":          onTopic(broker.ActionProduce),
	"producePartition": onTopic(broker.ActionProduce),
	"ingest":           onTopic(broker.ActionProduce).withTokenInQuery(func(*request) bool { return true }),

	"fetchTopic":      onTopic(broker.ActionConsume).withTokenInQuery(isStream),
	"fetchPartition":  onTopic(broker.ActionConsume).withTokenInQuery(isStream),
	"getRecord":       onTopic(broker.ActionConsume),
	"getRecordValue":  onTopic(broker.ActionConsume),
	"getLatestRecord": onTopic(broker.ActionConsume),
	"getTopicSkew":    onTopic(broker.ActionConsume),

	"getGroup":    onGroup,
	"deleteGroup": onGroup,
	"poll":        onGroup,
	"heartbeat":   onGroup,
	"leaveGroup":  onGroup,
	"commit":      onGroup,
	"listCommits": onGroup,
	"resetGroup":  onGroup,
}

// authorize gives the call its principal, and checks that against the route and the name in its path.
func (rq *request) authorize(rule accessRule) error {
	if rule.public || !rq.server.broker.RequiresToken() {
		return nil
	}
	if err := rq.authenticate(rule); err != nil {
		return err
	}
	if rule.anyToken {
		return nil
	}
	if rule.parameter == "" {
		return rq.call.Require(broker.Everything, broker.ActionAdmin)
	}
	name := rq.Param(rule.parameter)
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return rq.call.Require(name, rule.actions...)
}

func (rq *request) authenticate(rule accessRule) error {
	secret, err := rq.secret(rule)
	if err != nil {
		return err
	}
	if rule.duringOutage {
		err = rq.call.AuthenticateDuringOutage(secret)
	} else {
		err = rq.call.Authenticate(secret)
	}
	if problem.Is(err, problem.Unauthenticated) {
		rq.Response().Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	return err
}

// secret returns the token that the request carries. No error quotes any part of it.
func (rq *request) secret(rule accessRule) (string, error) {
	if header := rq.header("Authorization"); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		secret = strings.TrimSpace(secret)
		if secret == "" || !strings.EqualFold(scheme, "Bearer") {
			return "", problem.New(problem.Unauthenticated, "the Authorization header must be the word Bearer, a space and the token")
		}
		return secret, nil
	}
	secret := rq.QueryParam("access_token")
	switch {
	case secret == "":
		return "", problem.New(problem.Unauthenticated, "this server needs a token; send it in the header Authorization: Bearer <token>")
	case rule.tokenInQuery == nil || !rule.tokenInQuery(rq):
		return "", problem.New(problem.Unauthenticated,
			"only event streams and ingest take access_token; send the token in the header Authorization: Bearer <token>")
	}
	return secret, nil
}
