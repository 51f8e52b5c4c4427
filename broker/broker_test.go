package broker

import (
	"io"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const adminSecret = "the-admin-token-of-a-test"

// rig is a broker on a real node, with no listener in front of it to check anything first.
type rig struct {
	t *testing.T
	*Broker
	admin Principal
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func startRig(t *testing.T) *rig {
	log := slog.New(slog.DiscardHandler)
	node := must(cluster.Open(cluster.Config{DataDir: t.TempDir(), Logger: log, Groups: groups.New(groups.Config{Logger: log}).Service}))
	t.Cleanup(func() { node.Close() })
	r := &rig{t: t, Broker: New(Config{Node: node, Logger: log, AdminToken: adminSecret, AutoCreateTopics: true})}
	r.admin = must(r.Authenticate(t.Context(), adminSecret))
	return r
}

func (r *rig) as(p Principal, work func(*Call) error) error {
	c := r.Begin(r.t.Context(), p)
	defer c.End()
	return work(c)
}

// signIn makes a token whose grants are given as "action resource".
func (r *rig) signIn(name string, grants ...string) Principal {
	var list []meta.Grant
	for _, grant := range grants {
		action, resource, _ := strings.Cut(grant, " ")
		list = append(list, meta.Grant{Action: action, Resource: resource})
	}
	c := r.Begin(r.t.Context(), r.admin)
	defer c.End()
	_, secret, err := c.Tokens().Create(name, list)
	if err != nil {
		r.t.Fatal(err)
	}
	return must(r.Authenticate(r.t.Context(), secret))
}

func (r *rig) revoke(name string) {
	if err := r.as(r.admin, func(c *Call) error { return c.Tokens().Revoke(name) }); err != nil {
		r.t.Fatal(err)
	}
}

func failure[T any](_ T, err error) error          { return err }
func failure2[T, U any](_ T, _ U, err error) error { return err }

func oneRecord() []record.Input {
	return []record.Input{{Record: record.Record{Value: []byte("1")}, Partition: record.AnyPartition}}
}

// entrances are all the ways from a Call to data, and the grants that each needs.
var entrances = map[string]struct {
	needs []string
	enter func(*Call) error
}{
	"Call.Producer":        {[]string{"produce orders"}, func(c *Call) error { return failure(c.Producer("orders")) }},
	"Call.Reader":          {[]string{"consume orders"}, func(c *Call) error { return failure(c.Reader("orders")) }},
	"Call.Group":           {[]string{"group billing"}, func(c *Call) error { return failure(c.Group("billing")) }},
	"Call.ListGroups":      {nil, func(c *Call) error { return failure(c.ListGroups(Page{Limit: 1})) }},
	"Call.KafkaGroup":      {[]string{"group billing"}, func(c *Call) error { return failure(c.KafkaGroup("billing")) }},
	"Call.Coordinators":    {[]string{"group billing"}, func(c *Call) error { return c.Coordinators([]string{"billing"})[0].Err }},
	"Call.ListKafkaGroups": {nil, func(c *Call) error { return failure(c.ListKafkaGroups()) }},
	"Call.Transact": {[]string{"produce orders", "group billing"}, func(c *Call) error {
		return failure(c.Transact(Transaction{Produce: []Output{{"orders", oneRecord()}}, Commit: &PollCommit{"billing", "x"}}))
	}},
	"Group.Poll": {[]string{"group billing", "consume orders"}, func(c *Call) error {
		group, err := c.Group("billing")
		if err != nil {
			return err
		}
		return failure(group.Poll(Poll{Member: "m", Topics: []string{"orders"}}, Limits{Records: 1, Bytes: 1}))
	}},
	"Call.TransactionCoordinators": {[]string{"transaction pay"}, func(c *Call) error { return c.TransactionCoordinators([]string{"pay"})[0].Err }},
	"Call.TransactionalID":         {[]string{"transaction pay"}, func(c *Call) error { return failure(c.TransactionalID("pay")) }},
	"Call.AbortTransaction":        {[]string{"transaction pay"}, func(c *Call) error { return c.AbortTransaction("pay") }},
	"Call.ListTransactionalIDs":    {nil, func(c *Call) error { return failure(c.ListTransactionalIDs()) }},
	"Call.OpenTransactions":        {nil, func(c *Call) error { return failure2(c.OpenTransactions(Page{Limit: 1})) }},
	"Topics.LedTransactions":       {[]string{"consume orders"}, func(c *Call) error { return failure(c.Topics().LedTransactions("orders", 0)) }},

	"Call.CheckToken":    {nil, (*Call).CheckToken},
	"Call.Layout":        {nil, func(c *Call) error { return failure(c.Layout()) }},
	"Call.NewProducerID": {nil, func(c *Call) error { return failure(c.NewProducerID()) }},
	"Call.NewShare":      {[]string{"produce orders"}, func(c *Call) error { return failure(c.NewShare("orders", 0)) }},
	"Call.Submit": {[]string{"produce orders"}, func(c *Call) error {
		share, err := c.NewShare("orders", 0)
		if err != nil {
			return err
		}
		if err := share.Add(&oneRecord()[0]); err != nil {
			return err
		}
		return failure(c.Submit([]*Share{share}))
	}},
	"Call.FetchLed": {[]string{"consume orders"}, func(c *Call) error {
		reads := []PartitionRead{{Topic: "orders"}}
		if err := c.FetchLed(reads, FetchLimits{}); err != nil {
			return err
		}
		return reads[0].Err
	}},
	"Topics.Visible":           {nil, func(c *Call) error { return failure(c.Topics().Visible()) }},
	"Topics.Find":              {[]string{"consume orders"}, func(c *Call) error { return failure(c.Topics().Find("orders")) }},
	"Topics.FindByID":          {nil, func(c *Call) error { return failure(c.Topics().FindByID("missing")) }},
	"Topics.Leaders":           {[]string{"consume orders"}, func(c *Call) error { return failure(c.Topics().Leaders([]*meta.Topic{{Name: "orders"}})) }},
	"Topics.LedBounds":         {[]string{"produce orders"}, func(c *Call) error { return failure(c.Topics().LedBounds("orders", 0)) }},
	"Topics.CheckCreate":       {[]string{"manage orders"}, func(c *Call) error { return failure(c.Topics().CheckCreate("orders", meta.SettingsPatch{})) }},
	"Topics.CheckAlter":        {[]string{"manage orders"}, func(c *Call) error { return c.Topics().CheckAlter("orders", meta.SettingsPatch{}) }},
	"Topics.List":              {nil, func(c *Call) error { return failure2(c.Topics().List(Page{Limit: 1})) }},
	"Topics.Describe":          {[]string{"consume orders"}, func(c *Call) error { return failure(c.Topics().Describe("orders")) }},
	"Topics.DescribePartition": {[]string{"produce orders"}, func(c *Call) error { return failure(c.Topics().DescribePartition("orders", 0)) }},
	"Topics.Create":            {[]string{"manage orders"}, func(c *Call) error { return failure2(c.Topics().Create("orders", meta.SettingsPatch{})) }},
	"Topics.Alter":             {[]string{"manage orders"}, func(c *Call) error { return failure(c.Topics().Alter("orders", meta.SettingsPatch{})) }},
	"Topics.Revise": {[]string{"manage orders"}, func(c *Call) error {
		return c.Topics().Revise("orders", func(*meta.Topic) (meta.SettingsPatch, error) { return meta.SettingsPatch{}, nil })
	}},
	"Topics.Delete":   {[]string{"manage orders"}, func(c *Call) error { return c.Topics().Delete("orders") }},
	"Topics.Trim":     {[]string{"manage orders"}, func(c *Call) error { return c.Topics().Trim("orders", 0, 0) }},
	"Topics.Erase":    {[]string{"manage orders"}, func(c *Call) error { return c.Topics().Erase("orders", []byte("k")) }},
	"Call.Worker":     {[]string{"queue mailer"}, func(c *Call) error { return failure(c.Worker("mailer")) }},
	"Hooks.Put":       {[]string{"admin *"}, func(c *Call) error { return failure2(c.Hooks().Put("in", meta.HookSettings{}, "")) }},
	"Hooks.Describe":  {[]string{"admin *"}, func(c *Call) error { return failure(c.Hooks().Describe("in")) }},
	"Hooks.List":      {[]string{"admin *"}, func(c *Call) error { return failure2(c.Hooks().List(Page{Limit: 1})) }},
	"Hooks.Delete":    {[]string{"admin *"}, func(c *Call) error { return c.Hooks().Delete("in") }},
	"Call.ApplyPush":  {[]string{"admin *"}, func(c *Call) error { return failure2(c.ApplyPush(nil, PushPatch{})) }},
	"Queues.List":     {nil, func(c *Call) error { return failure2(c.Queues().List(Page{Limit: 1})) }},
	"Queues.Describe": {[]string{"queue mailer"}, func(c *Call) error { return failure(c.Queues().Describe("mailer")) }},
	"Queues.Create": {[]string{"queue mailer", "manage none", "produce mailer.dead", "consume mailer.dead"}, func(c *Call) error {
		return failure2(c.Queues().Create("mailer", Position{}, func(s *QueueSettings) error { s.Topic = "none"; return nil }))
	}},
	"Queues.Alter":       {[]string{"queue mailer"}, func(c *Call) error { return failure(c.Queues().Alter("mailer", nil)) }},
	"Queues.Delete":      {[]string{"queue mailer"}, func(c *Call) error { return c.Queues().Delete("mailer") }},
	"Queues.Redrive":     {[]string{"queue mailer"}, func(c *Call) error { return failure(c.Queues().Redrive("mailer")) }},
	"Tokens.Create":      {[]string{"admin *"}, func(c *Call) error { return failure2(c.Tokens().Create("made", nil)) }},
	"Tokens.List":        {[]string{"admin *"}, func(c *Call) error { return failure(c.Tokens().List()) }},
	"Tokens.Revoke":      {[]string{"admin *"}, func(c *Call) error { return c.Tokens().Revoke("missing") }},
	"Cluster.Describe":   {nil, func(c *Call) error { return failure(c.Cluster().Describe()) }},
	"Cluster.RemoveNode": {[]string{"admin *"}, func(c *Call) error { return c.Cluster().RemoveNode(9) }},
	"Cluster.Backup":     {[]string{"admin *"}, func(c *Call) error { return c.Cluster().Backup(io.Discard) }},
}

func TestEveryEntranceIsListed(t *testing.T) {
	touchNoData := []string{"Call.Authenticate", "Call.AuthenticateDuringOutage", "Call.Require", "Call.End"}
	// It takes a signature in place of grants, and stores nothing without one.
	const signed = "Call.Receiver"
	var check func(part reflect.Type, name string)
	check = func(part reflect.Type, name string) {
		for method := range part.Methods() {
			full := name + "." + method.Name
			// A part that comes with no error has had no check, so each of its methods is an entrance.
			if method.Type.NumOut() == 1 && method.Type.Out(0).Kind() == reflect.Struct {
				check(method.Type.Out(0), method.Type.Out(0).Name())
			} else if _, listed := entrances[full]; !listed && full != signed && !slices.Contains(touchNoData, full) {
				t.Errorf("%s is not in entrances, so nothing shows that it checks grants", full)
			}
		}
	}
	check(reflect.TypeFor[*Call](), "Call")
}

func TestEveryEntranceChecksItsGrants(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	for name, e := range entrances {
		if err := r.as(Principal{}, e.enter); !problem.Is(err, problem.Unauthenticated) {
			t.Errorf("%s with no token: %v", name, err)
		}
		for i, lacking := range e.needs {
			others := append(slices.Delete(slices.Clone(e.needs), i, i+1), "produce other", "consume other", "manage other", "group other")
			if err := r.as(r.signIn("short", others...), e.enter); !problem.Is(err, problem.Forbidden) {
				t.Errorf("%s without %s: %v", name, lacking, err)
			}
			r.revoke("short")
		}
		kept := r.signIn("enough", e.needs...)
		if err := r.as(kept, e.enter); problem.Is(err, problem.Forbidden) || problem.Is(err, problem.Unauthenticated) {
			t.Errorf("%s with %v: %v", name, e.needs, err)
		}
		// A listener keeps a principal for as long as its connection lasts.
		r.revoke("enough")
		if err := r.as(kept, e.enter); !problem.Is(err, problem.Unauthenticated) {
			t.Errorf("%s after a revocation: %v", name, err)
		}
	}
	if usage := r.Usage(); usage != (Usage{}) {
		t.Errorf("calls that have ended hold %+v", usage)
	}
}

func TestEachTokenHasItsOwnIdempotencyKeys(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	a, b := r.signIn("a", "produce *"), r.signIn("b", "produce *")
	for i, step := range []struct {
		who       Principal
		duplicate bool
	}{{a, false}, {b, false}, {a, true}} {
		c := r.Begin(t.Context(), step.who)
		produced := must(must(c.Producer("orders")).Produce(Produce{Records: oneRecord(), Idempotency: Idempotency{Key: "k"}}))
		c.End()
		if produced.Duplicate != step.duplicate {
			t.Errorf("produce %d: duplicate is %v", i, produced.Duplicate)
		}
	}
}

func TestStopEndsWaitsWithAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	c := r.Begin(t.Context(), r.admin)
	defer c.End()
	must(c.Producer("orders"))
	waiter := r.Begin(t.Context(), r.admin)
	defer waiter.End()
	r.Stop()
	got, err := must(waiter.Reader("orders")).Fetch(PartitionStart{}, Limits{Records: 1, Bytes: 1, Wait: time.Hour})
	if err != nil || got.Count != 0 || !problem.Is(r.Ready(t.Context()), problem.Unavailable) {
		t.Errorf("got %d records and %v; readiness is %v", got.Count, err, r.Ready(t.Context()))
	}
}
