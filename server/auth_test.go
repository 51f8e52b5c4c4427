package server

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

const testAdminToken = "the-admin-token-of-a-test"

func withAdminToken(c *settings, _ *cluster.Config) { c.AdminToken = testAdminToken }

func (s *site) as(secret string) *site { return s.with("Authorization", "Bearer "+secret) }

// newToken returns the secret of a token whose grants are given as "action resource".
func (s *site) newToken(name string, grants ...string) string {
	s.t.Helper()
	request := api.TokenRequest{Name: name, Grants: []api.Grant{}}
	for _, g := range grants {
		action, resource, _ := strings.Cut(g, " ")
		request.Grants = append(request.Grants, api.Grant{Action: action, Resource: resource})
	}
	return *parsed[api.Token](s.as(testAdminToken).post("/v1/tokens", string(marshal(request))).is(201)).Token
}

// neededGrants is stated apart from accessRules, so that a slip in either shows.
// Each grant is needed; within one, "|" offers a choice of actions.
var neededGrants = map[string][]string{
	"listTopics": {}, "listGroups": {}, "getCluster": {}, "getMetrics": {},
	"getTopic": {"produce|consume|manage orders"}, "getPartition": {"produce|consume|manage orders"},
	"createTopic": {"manage orders"}, "alterTopic": {"manage orders"}, "deleteTopic": {"manage orders"}, "trimPartition": {"manage orders"},
	"eraseKey": {"manage orders"},
	"produce":  {"produce orders"}, "producePartition": {"produce orders"}, "ingest": {"produce orders"},
	"fetchTopic": {"consume orders"}, "fetchPartition": {"consume orders"}, "getTopicSkew": {"consume orders"},
	"getRecord": {"consume orders"}, "getRecordValue": {"consume orders"}, "getLatestRecord": {"consume orders"},
	"getGroup": {"group billing"}, "deleteGroup": {"group billing"}, "heartbeat": {"group billing"}, "leaveGroup": {"group billing"},
	"commit": {"group billing"}, "listCommits": {"group billing"}, "resetGroup": {"group billing"},
	"poll":             {"group billing", "consume orders", "consume refunds"},
	"transact":         {"group billing", "produce orders", "produce refunds"},
	"listTransactions": {}, "abortTransaction": {"transaction 9"},
	"listQueues": {}, "createQueue": {"queue mailer"}, "getQueue": {"queue mailer"}, "alterQueue": {"queue mailer"}, "deleteQueue": {"queue mailer"},
	"receive": {"queue mailer"}, "ack": {"queue mailer"}, "nack": {"queue mailer"}, "extend": {"queue mailer"}, "redrive": {"queue mailer"},
	"putHook": {"admin *"}, "getHook": {"admin *"}, "listHooks": {"admin *"}, "deleteHook": {"admin *"},
	"createToken": {"admin *"}, "listTokens": {"admin *"}, "deleteToken": {"admin *"}, "removeNode": {"admin *"}, "backup": {"admin *"},
}

func TestEveryOperationChecksItsGrants(t *testing.T) {
	t.Parallel()
	spec, err := openapi3.NewLoader().LoadFromData(brock.Spec)
	if err != nil {
		t.Fatal(err)
	}
	public := []string{"/", "/docs", "/openapi.yaml", "/healthz", "/readyz"}
	names := strings.NewReplacer("{topic}", "orders", "{partition}", "0", "{offset}", "0", "{group}", "billing", "{member}", "w", "{name}", "n", "{id}", "9", "{hook}", "h", "{queue}", "mailer")
	bodies := map[string]string{
		"poll":     `{"topics":["orders","refunds"]}`,
		"transact": `{"produce":[{"topic":"orders","records":[{"value":1}]},{"topic":"refunds","records":[{"value":1}]}],"commit":{"group":"billing","cursor":"x"}}`,
	}
	// Every action on every name in play, and on names that are nearly the same.
	var everything []string
	for _, action := range []string{"produce", "consume", "manage", "group", "queue", "transaction"} {
		for _, resource := range []string{"orders", "refunds", "billing", "mailer", "order", "Orders", "orders2", "orders.*", "billing-*"} {
			everything = append(everything, action+" "+resource)
		}
	}
	site := startSite(t, 1, withAdminToken)
	for template, item := range spec.Paths.Map() {
		for method, op := range item.Operations() {
			t.Run(op.OperationID, func(t *testing.T) {
				s, path, body, tokens := site.in(t), names.Replace(template), bodies[op.OperationID], 0
				with := func(grants []string) reply {
					t.Helper()
					tokens++
					return s.as(s.newToken(fmt.Sprint(op.OperationID, tokens), grants...)).do(method, path, body)
				}
				if op.OperationID == "deliverEvent" {
					s.do(method, path, "{}").fails(404, "hook_not_found") // It takes a signature, and no token.
					return
				}
				if open := op.Security != nil && len(*op.Security) == 0; open != slices.Contains(public, path) {
					t.Fatalf("the spec says public is %v", open)
				} else if open {
					s.do(method, path, "").is(200)
					return
				}
				s.do(method, path, body).fails(401, "unauthenticated", "Authorization: Bearer")
				s.as("brock_WRONG").do(method, path, body).fails(401, "unauthenticated", "wrong")

				needed, stated := neededGrants[op.OperationID]
				if !stated {
					t.Fatal("say in neededGrants what this operation needs")
				}
				var enough []string
				for _, need := range needed {
					choices, resource, _ := strings.Cut(need, " ")
					allBut := slices.Clone(everything)
					for action := range strings.SplitSeq(choices, "|") {
						allBut = slices.DeleteFunc(allBut, func(g string) bool { return g == action+" "+resource })
					}
					with(allBut).fails(403, "forbidden", resource)
					enough = append(enough, strings.Split(choices, "|")[0]+" "+resource)
				}
				for _, r := range []reply{with(enough), s.as(testAdminToken).do(method, path, body)} {
					if r.status == 401 || r.status == 403 {
						t.Errorf("refused with the grants %v: %s", enough, r.body)
					}
				}
			})
		}
	}
}

func TestNoRouteBypassesTheSpec(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, withAdminToken)
	server := s.nodes[0].server
	for _, route := range server.router().Routes() {
		if route.Path == "/v1/hooks/:hook/events" {
			// A sender has no token. Its hook's signature stands in for one, so without a hook nothing gets in.
			s.do(route.Method, "/v1/hooks/1/events", "").fails(404, "hook_not_found")
			continue
		}
		if _, page := server.pages[route.Path]; !page && !isProbe(route.Path) && route.Path != "/openapi.yaml" {
			refused := s.do(route.Method, echoParameter.ReplaceAllString(route.Path, "1"), "").is(401)
			if route.Method != http.MethodHead {
				refused.fails(401, "unauthenticated")
			}
		}
	}
}

func TestTokens(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		root := s.as(testAdminToken)
		for _, name := range []string{"orders", "orders-eu", "payroll"} {
			root.createTopic(name, `{}`)
			root.post("/v1/groups/"+name+"-readers/reset", `{"topic":"`+name+`","to":"earliest"}`).is(200)
		}
		secret := s.newToken("shop", "produce orders*", "consume orders", "group orders-readers")
		shop := s.as(secret)

		shop.post("/v1/topics/orders%2Deu/records", `{"value":1}`).is(200)
		shop.post("/v1/topics/%70ayroll/records", `{"value":1}`).fails(403, "forbidden", "shop", "produce", "payroll")
		shop.post("/v1/topics/absent/records", `{"value":1}`).fails(403, "forbidden")
		if list := parsed[api.TopicList](shop.get("/v1/topics").is(200)); len(list.Topics) != 2 {
			t.Errorf("the token sees the topics %+v", list.Topics)
		}
		if list := parsed[api.GroupList](shop.get("/v1/groups").is(200)); len(list.Groups) != 1 {
			t.Errorf("the token sees the groups %+v", list.Groups)
		}

		s.post("/v1/topics/orders/ingest?access_token="+secret, `{"a":1}`).is(200)
		s.get("/v1/topics/orders/records?access_token="+secret).fails(401, "unauthenticated", "only event streams and ingest")
		s.get("/v1/tokens?access_token="+testAdminToken, "Accept", "text/event-stream").fails(401, "unauthenticated")
		if p := s.get("/v1/topics", "Authorization", secret).fails(401, "unauthenticated", "Bearer"); strings.Contains(p.Detail, secret) {
			t.Error("the answer quotes the token")
		}

		// An Idempotency-Key belongs to its token.
		shop.post("/v1/topics/orders/records", `{"value":1}`, "Idempotency-Key", "k").is(200, `"duplicate":false`)
		root.post("/v1/topics/orders/records", `{"value":2}`, "Idempotency-Key", "k").is(200, `"duplicate":false`)

		root.post("/v1/tokens", `{"name":"shop","grants":[]}`).fails(409, "token_exists")
		for grant, detail := range map[string]string{
			`"action":"read","resource":"a"`: "grants[0].action", `"action":"admin","resource":"a*"`: "must be *",
			`"action":"group","resource":"*a"`: "grants[0].resource", `"action":"group","resource":""`: "grants[0].resource",
		} {
			root.post("/v1/tokens", `{"name":"bad","grants":[{`+grant+`}]}`).fails(400, "invalid_request", detail)
		}
		if list := root.get("/v1/tokens").is(200, "orders*").body; strings.Contains(list, secret) || strings.Contains(list, broker.HashSecret(secret)) {
			t.Errorf("the list gives the secret away: %s", list)
		}

		s.restart()
		shop.get("/v1/topics/orders").is(200)
		root.do("DELETE", "/v1/tokens/shop", "").is(204)
		s.newToken("shop", "admin *")
		for range s.nodes {
			shop.get("/v1/topics/orders").fails(401, "unauthenticated")
		}
		root.do("DELETE", "/v1/tokens/absent", "").fails(404, "not_found")
	}, withAdminToken)
}

func TestRevocationEndsStreamsAndWaits(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		root, last := s.as(testAdminToken), len(s.nodes)-1
		path := root.createTopic("orders", `{}`)
		secret := s.newToken("reader", "consume *", "group *")
		reader := s.at(last).as(secret)
		bystander := s.at(last).as(s.newToken("bystander", "consume *"))

		stream := s.at(last).open("GET", path+"/records?access_token="+secret, "", "Accept", "text/event-stream")
		defer stream.Body.Close()
		waits, other := make(chan reply, 3), make(chan reply, 1)
		go func() { waits <- reader.get(path + "/records?wait=5m") }()
		go func() { waits <- reader.get(path + "/partitions/0/records?wait=5m") }()
		cursor := parsed[api.PollResult](reader.post("/v1/groups/g/members/m/poll", `{"topics":["orders"]}`).is(200)).Cursor
		go func() {
			waits <- reader.post("/v1/groups/g/members/m/poll", `{"topics":["orders"],"wait":"5m","cursor":"`+cursor+`"}`)
		}()
		go func() { other <- bystander.get(path + "/records?wait=5m") }()
		eventually(t, "all five wait", func() bool { return s.nodes[last].broker.Usage().Waits == 5 })

		root.at(0).do(http.MethodDelete, "/v1/tokens/reader", "").is(204)
		for range cap(waits) {
			(<-waits).fails(401, "unauthenticated", "revoked")
		}
		if events, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(events), "event: problem") ||
			!strings.Contains(string(events), `"unauthenticated"`) {
			t.Errorf("the stream ended with %q, %v", events, err)
		}
		root.post(path+"/records", `{"value":"after"}`).is(200)
		(<-other).is(200, "after")
	}, withAdminToken)
}

func TestMonitoringTokenWorksWithoutMajority(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, withAdminToken)
	monitor := s.at(0).as(s.newToken("monitor"))
	monitor.get("/v1/topics").is(200)
	s.nodes[1].stop(t)
	s.nodes[2].stop(t)
	monitor.get("/v1/cluster").is(200)
	s.at(0).as("brock_WRONG").get("/v1/cluster").fails(401, "unauthenticated")
}
