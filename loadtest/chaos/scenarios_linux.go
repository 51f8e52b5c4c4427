package chaos

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// scenario shows one promise, on a new cluster of real processes.
type scenario struct {
	name  string
	nodes int
	flags []string
	play  func(*scene)
}

var scenarios = []scenario{
	{"any-node", 3, nil, (*scene).anyNode},
	{"failover", 3, nil, func(s *scene) { s.failover(6, 10) }},
	{"failover-1000", 3, nil, func(s *scene) { s.failover(1000, 3) }},
	{"cut-off-leader", 3, nil, (*scene).cutOffLeader},
	{"no-majority", 3, nil, (*scene).noMajority},
	{"rolling-restart", 3, nil, (*scene).rollingRestart},
	{"deleted-key", 3, smallSegments, (*scene).deletedKey},
	{"grow", 1, smallSegments, (*scene).grow},
	{"move", 3, nil, (*scene).move},
	{"last-survivor", 3, nil, (*scene).lastSurvivor},
	{"two-of-five", 5, nil, (*scene).twoOfFive},
	{"rolled-back", 3, nil, (*scene).rolledBack},
	{"copied-directory", 3, nil, (*scene).copiedDirectory},
	{"full-disk", 1, smallSegments, (*scene).fullDisk},
	{"unequal-disks", 3, fixedFloor, (*scene).unequalDisks},
	{"file-limit", 1, smallSegments, (*scene).fileLimit},
	{"damaged-segment", 1, smallSegments, (*scene).damagedSegment},
	{"damaged-tail", 1, nil, (*scene).damagedTail},
	{"healing", 3, smallSegments, (*scene).healing},
	{"overload", 1, nil, (*scene).overload},
}

// Scenarios plays the named scenarios, or all if none is named.
func (h *Harness) Scenarios(ctx context.Context, names []string) error {
	binary, err := h.binary(ctx, "brock")
	if err != nil {
		return err
	}
	return each(h, "scenario", scenarios, names, func(s scenario) string { return s.name }, func(s scenario) error {
		return h.withCluster(ctx, s.name, rig.Config{Binary: binary, Flags: s.flags}, s.nodes, func(b *bed) (err error) {
			defer func() {
				if p := recover(); p != nil {
					failed, ok := p.(failure)
					if !ok {
						panic(p)
					}
					err = failed.error
				}
			}()
			var cancel context.CancelFunc
			b.ctx, cancel = context.WithCancel(ctx)
			defer cancel()
			s.play(&scene{b, h})
			return nil
		})
	})
}

// scene is a scenario being played. As in a test, its checks end it at the first failure, so they
// belong on the scenario's own goroutine.
type scene struct {
	*bed
	harness *Harness
}

type failure struct{ error }

func (s *scene) must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (s *scene) require(holds bool, format string, args ...any) {
	if !holds {
		s.must(fmt.Errorf(format, args...))
	}
}

func (s *scene) report(format string, args ...any) { s.harness.printf("  "+format, args...) }

// within holds a figure to a promised time. A busy machine can miss any such limit, so a miss is
// always reported, but fails the scenario only if the harness is Timed.
func (s *scene) within(what string, took, limit time.Duration) {
	if took > limit {
		s.report("SLOW: %s took %s, over the limit of %s", what, milliseconds(took), limit)
		s.require(!s.harness.Timed, "%s missed its time limit", what)
	}
}

// on makes one attempt on one node.
func (s *scene) on(n *rig.Node, r workload.Request) (workload.Answer, workload.Page) {
	var page workload.Page
	return workload.Send(s.ctx, n.URL(), r, &page), page
}

// ok requires one attempt to succeed.
func (s *scene) ok(n *rig.Node, r workload.Request) workload.Page {
	var page workload.Page
	var out any = &page
	if r.Method == http.MethodDelete {
		out = nil
	}
	a := workload.Send(s.ctx, n.URL(), r, out)
	s.require(a.OK(), "%s %s on %s: %v", r.Method, r.Path, n, a.Err())
	return page
}

// refused requires one attempt to get an error code.
func (s *scene) refused(n *rig.Node, r workload.Request, code string) workload.Answer {
	a, _ := s.on(n, r)
	s.require(a.Code == code, "%s %s on %s: want %s, got %d %s %s", r.Method, r.Path, n, code, a.Status, a.Code, a.Detail)
	return a
}

func (s *scene) insist(api workload.Nodes, r workload.Request) (page workload.Page) {
	s.must(api.Insist(s.ctx, r, &page))
	return page
}

func (s *scene) eventually(try func() error) {
	s.must(workload.Eventually(s.ctx, workload.RecoveryLimit, try))
}

func (s *scene) createTopic(name string, settings workload.Object) {
	s.must(s.api().CreateTopic(s.ctx, name, settings))
	s.must(s.awaitWhole(name))
}

// awaitCaughtUp waits until every copy of an idle topic has all its records.
func (s *scene) awaitCaughtUp(topic string) {
	s.must(s.awaitWhole(topic))
	workload.Sleep(s.ctx, inSyncLag)
	s.must(s.awaitWhole(topic))
}

func (s *scene) logOf(n *rig.Node) string {
	log, err := os.ReadFile(n.LogPath())
	s.must(err)
	return string(log)
}

func (s *scene) requireLogged(n *rig.Node, text string) {
	s.must(workload.Eventually(s.ctx, 15*time.Second, func() error {
		if !strings.Contains(s.logOf(n), text) {
			return fmt.Errorf("the log of %s does not mention %q", n, text)
		}
		return nil
	}))
}

func (s *scene) leaderOf(topic string, except ...*rig.Node) *rig.Node {
	n, err := s.leader(topic, 0, except...)
	s.must(err)
	return n
}

// makeLeader brings n to lead the topic's first partition: the leader is killed while the third node
// lacks an entry, and so cannot win. The old leader is left down.
func (s *scene) makeLeader(n *rig.Node, topic string) {
	s.eventually(func() error {
		s.must(s.awaitWhole(topic))
		leader := s.leaderOf(topic)
		if leader == n {
			return nil
		}
		third := s.Nodes(n, leader)[0]
		rig.Kill(third)
		emptyTrim := workload.Request{Method: http.MethodDelete, Path: workload.RecordsPath(history.Partition{Topic: topic}) + "?before=0"}
		s.insist(s.api(third), emptyTrim)
		rig.Kill(leader)
		s.must(third.Start())
		if s.leaderOf(topic, leader) != n {
			return fmt.Errorf("%s does not come to lead %s", n, topic)
		}
		return nil
	})
}

func (s *scene) readLog(api workload.Nodes, topic string) history.Log {
	log, err := api.ReadLog(s.ctx, history.Partition{Topic: topic})
	s.must(err)
	return log
}

const bulkBytes = 20_000

// bulkValue takes its whole size on disk.
var bulkValue = noise.Text(bulkBytes)

// bulk writes count records of bulkBytes, with the keys that requireBulk looks for.
func (s *scene) bulk(api workload.Nodes, topic string, count int) {
	for i := range count {
		r := produce(topic, fmt.Sprint(i), bulkValue)
		r.Key = fmt.Sprint(s.random.Uint64())
		s.insist(api, r)
	}
}

func (s *scene) requireBulk(api workload.Nodes, topic string, count int) {
	records := s.readLog(api, topic).Records
	s.require(len(records) == count, "%s holds %d of %d records", topic, len(records), count)
	for i, r := range records {
		s.require(r.Key == fmt.Sprint(i) && r.Digest == records[0].Digest, "%s holds %+v", topic, r)
	}
}

func produce(topic, key, value string) workload.Request {
	return workload.Post("/v1/topics/"+topic+"/records", workload.Object{"key": key, "value": value})
}

// produceOnce is safe to repeat.
func produceOnce(topic, key string) workload.Request {
	r := produce(topic, key, "v")
	r.Key = key
	return r
}

func fetch(topic string, offset int) workload.Request {
	return workload.Get("%s?offset=%d&limit=1", workload.RecordsPath(history.Partition{Topic: topic}), offset)
}

func poll(topic, cursor string) workload.Request {
	body := workload.Object{"topics": []string{topic}}
	if cursor != "" {
		body["cursor"] = cursor
	}
	return workload.Post("/v1/groups/readers/members/m/poll", body)
}

func commit(cursor string) workload.Request {
	return workload.Post("/v1/groups/readers/commits", workload.Object{"cursor": cursor})
}

func topicRequest(method, name string, settings any) workload.Request {
	return workload.Request{Method: method, Path: "/v1/topics/" + name, Body: settings}
}

func milliseconds(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
