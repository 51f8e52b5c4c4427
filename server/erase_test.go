package server

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/record"
)

func TestErasure(t *testing.T) {
	holdRules(t, map[string]rule{
		"reads": erasedFromEveryRead, "compacted": erasedFromACompactedTopic, "indexed": erasedFromAnIndexedTopic,
		"queues": erasedFromQueues, "bad input": badErasures,
	})
}

func (s *site) erase(topic, key string) {
	s.t.Helper()
	s.remove(topic + "/records?key=" + key).is(204)
}

// eachShows fails the test unless each node shows exactly those places.
func (s *site) eachShows(topic, places string) {
	s.t.Helper()
	for i := range s.nodes {
		var all []string
		for p := range 2 {
			all = append(all, placesOf(s.at(i).partitionPage(inPartition(topic, p)).Records))
		}
		expect(s.t, fmt.Sprint("the records on node ", i), strings.Join(all, " "), places)
	}
}

// adaAndBob has records of ada in both partitions. Without them it shows 0:1 1:1.
const adaAndBob = `{"records":[{"key":"ada","value":1,"partition":0},{"key":"bob","value":2,"partition":0},{"key":"ada","value":3,"partition":0},` +
	`{"key":"ada","value":4,"partition":1},{"value":5,"partition":1}]}`

func erasedFromEveryRead(t *testing.T, s *site, _ string) {
	g := newGroupScene(s, "erased-reads", 2)
	topic := g.topic
	s.produce(topic+"/records", adaAndBob)
	s.erase(topic, "ada")
	s.eachShows(topic, "0:1 1:1")
	s.holdsRecords(topic, 2)
	s.get(topic+"/records?key=ada").is(200, `"records":[]`)
	s.get(inPartition(topic, 0)+"/2").fails(404, "record_not_found")
	s.reads(inPartition(topic, 0)+"?last=1", "0:1", 3)
	g.member("a").poll().holds(2)
	if skew := s.get(topic + "/skew").is(200).body; strings.Contains(skew, "ada") {
		t.Errorf("the skew report is %s", skew)
	}

	s.produce(inPartition(topic, 0), `{"key":"ada","value":"later"}`)
	stream := s.follow(inPartition(topic, 0) + "?offset=2")
	stream.next() // its position
	later, _ := stream.record()
	expect(t, "the first offset of a stream from 2", later.Offset, 3)
	s.eachShows(topic, "0:1 0:3 1:1")
	s.remove(topic + "/records?key_base64=YWRh").is(204)
	s.eachShows(topic, "0:1 1:1")
}

func erasedFromACompactedTopic(_ *testing.T, s *site, topic string) {
	s.put(topic, `{"compact":true}`).is(201)
	s.produce(topic+"/records", `{"records":[{"key":"ada","value":1},{"key":"bob","value":2}]}`)
	s.erase(topic, "ada")
	s.get(topic+"/latest?key=ada").fails(404, "record_not_found")
	s.reads(inPartition(topic, 0), "0:1 0:2", 3)
	s.get(inPartition(topic, 0)+"/2").is(200, `"key":"ada"`, `"tombstone":true`)
	s.produce(topic+"/records", `{"key":"ada","value":"later"}`)
	s.get(topic+"/latest?key=ada").is(200, `"later"`)
}

func erasedFromAnIndexedTopic(_ *testing.T, s *site, topic string) {
	s.put(topic, `{"index_keys":true}`).is(201)
	s.produce(topic+"/records", `{"records":[{"key":"ada","value":1},{"key":"bob","value":2},{"key":"ada","value":3}]}`)
	s.erase(topic, "ada")
	s.get(topic+"/records?key=ada").is(200, `"records":[]`)
	s.get(topic+"/latest?key=ada").fails(404, "record_not_found")
	s.post(topic+"/records?expected_key_offset=2", `{"key":"ada","value":4}`).fails(409, "key_conflict")
	s.produce(topic+"/records?expected_key_offset=-1", `{"key":"ada","value":5}`)
	s.reads(inPartition(topic, 0)+"?key=ada", "0:3", 4)
}

func erasedFromQueues(t *testing.T, s *site, _ string) {
	q := s.newQueue("erased-jobs", "", `,"dead_letter_topic":"shared-letters"`)
	other := s.newQueue("other-jobs", "", `,"dead_letter_topic":"shared-letters"`)
	for i, queue := range []testQueue{q, other} {
		queue.add(`{"key":"ada","value":1}`)
		queue.tell("nack", queue.take("1#1")[0], `,"dead":true`, false)
		queue.shows(`"dead":1`)
		s.holdsRecords("/v1/topics/shared-letters", i+1)
	}
	// The runner reads these ahead, and keeps them.
	q.add(`{"key":"bob","value":2}`, `{"key":"ada","value":3}`, `{"key":"bob","value":4}`)
	s.post(q.path+"/receive", `{"limit":1,"wait":"30s","lease":"1h"}`).is(200, `"value":2`)

	s.erase(q.topic, "ada")
	q.take("4#1")
	letters, _ := s.readAll("/v1/topics/shared-letters", "")
	expect(t, "the letters", placesOf(letters), "0:1")
	s.post(q.path+"/redrive", "").is(200)
	q.add(`{"key":"ada","value":5}`)
	q.take("5#1")
	q.take("")
}

func badErasures(_ *testing.T, s *site, topic string) {
	s.remove(topic+"/records?key=ada").fails(404, "topic_not_found")
	s.put(topic, "").is(201)
	s.produce(topic+"/records", `{"records":[{"key":"","value":1},{"value":2}]}`)
	s.remove(topic + "/records").invalid("key")
	s.remove(topic + "/records?key=a&key_base64=YQ").invalid("key")
	s.remove(topic + "/records?key=" + strings.Repeat("k", record.MaxKeyBytes+1)).invalid("32 KiB")
	s.holdsRecords(topic, 2)
	// An empty key is a key, and a record with none is never erased.
	s.erase(topic, "")
	s.reads(inPartition(topic, 0), "0:1", 2)
}

// decoded returns the bytes, and then what every compressed block among them expands to, wherever it begins.
func decoded(data []byte) []byte {
	all := bytes.Clone(data)
	for at := range data {
		if !record.BeginsWithBlock(data[at:]) {
			continue
		}
		piece, _, err := record.Run{Data: data[at:]}.Cut()
		if err != nil {
			continue
		}
		if plain, err := piece.Expand(nil); err == nil {
			all = append(all, plain.Data...)
		}
	}
	return all
}

// writtenParts returns a file without its holes.
func writtenParts(path string) (data []byte) {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	for end := int64(0); ; {
		start, err := f.Seek(end, unix.SEEK_DATA)
		if err != nil {
			return data
		}
		if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil {
			return data
		}
		part := make([]byte, end-start)
		n, _ := f.ReadAt(part, start)
		data = append(data, bytes.TrimRight(part[:n], "\x00")...)
	}
}

// filesWith lists the node's files that hold any of the texts, compressed or not.
func (n *testNode) filesWith(texts ...string) (paths []string) {
	// A file may go while the directory is walked.
	_ = filepath.WalkDir(n.store.DataDir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name() == "ballast" {
			return nil
		}
		content := decoded(writtenParts(path))
		for _, text := range texts {
			if bytes.Contains(content, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// repetitive returns a text that compression does not leave in one piece.
func repetitive() string { return strings.Repeat(rand.Text(), 3) }

func TestErasedRecordsLeaveEveryFileOfEveryNode(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		key, produced, transacted, buried, kept := rand.Text(), repetitive(), repetitive(), repetitive(), repetitive()
		q := s.newQueue("orders", `{"partitions":2}`, "")
		q.add(fmt.Sprintf(`{"key":%q,"value":%q}`, key, buried))
		q.tell("nack", q.take(fmt.Sprintf("%q#1", buried))[0], `,"dead":true`, false)
		q.shows(`"dead":1`)
		s.produce(inPartition(q.topic, 0), batchOf(20, fmt.Sprintf(`{"key":%q,"value":%q},{"key":"bob","value":%q}`, key, produced, kept)))
		s.post("/v1/transactions", fmt.Sprintf(`{"produce":[{"topic":"orders","records":[{"key":%q,"value":%q}]}]}`, key, transacted)).is(200)
		erased := []string{key, produced, transacted, buried}
		for _, n := range s.nodes {
			for _, text := range erased {
				eventually(t, "the test sees the records on the disk", func() bool { return n.filesWith(text) != nil })
			}
		}

		// One node is away, and then has to take a copy.
		up, away := s, s.nodes[len(s.nodes)-1]
		if len(s.nodes) > 1 {
			away.stop(t)
			up = s.at(0)
		}
		eventually(t, "the erasure is done", func() bool { return up.remove(q.topic+"/records?key="+key).status == 204 })
		archive := up.get("/v1/backup").is(200).body
		if len(s.nodes) > 1 {
			eventually(t, "the others have purged", func() bool {
				return s.nodes[0].config.Node.Stats().PendingErasures+s.nodes[1].config.Node.Stats().PendingErasures == 0
			})
			away.start(t, "127.0.0.1:0")
			s.awaitReady()
		}
		for i, n := range s.nodes {
			s.at(i).holdsRecords(q.topic, 20)
			s.at(i).holdsRecords("/v1/topics/orders.dead", 0)
			eventually(t, "the records have left the disk", func() bool {
				time.Sleep(100 * time.Millisecond)
				return n.config.Node.Stats().PendingErasures == 0 && n.filesWith(erased...) == nil
			})
			eventually(t, "the other records are on the disk", func() bool { return n.filesWith(kept) != nil })
		}

		dir := t.TempDir()
		if err := offline.Restore(dir, strings.NewReader(archive), io.Discard); err != nil {
			t.Fatal(err)
		}
		restored := startSite(t, 1, func(_ *settings, n *cluster.Config) { n.DataDir = dir })
		restored.holdsRecords(q.topic, 20)
		if files := restored.nodes[0].filesWith(erased...); files != nil {
			t.Errorf("the backup brought the records back, in %v", files)
		}
	}, func(_ *settings, c *cluster.Config) {
		c.CleanupInterval = 200 * time.Millisecond
		c.GroupBookkeeping = groups.Bookkeeping
	})
}

func TestErasureOutlivesItsLeadersAndARestart(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3, func(_ *settings, c *cluster.Config) { c.CleanupInterval = time.Hour })
	topic := s.createTopic("orders", `{"partitions":2}`)
	s.produce(topic+"/records", adaAndBob)
	s.nodes[2].stop(t)
	eventually(t, "the erasure is done", func() bool { return s.at(0).remove(topic+"/records?key=ada").status == 204 })
	s.nodes[0].stop(t)
	s.nodes[2].start(t, "127.0.0.1:0")
	eventually(t, "the node that was away serves", func() bool {
		r := s.at(2).get(inPartition(topic, 0))
		if r.status == 200 && strings.Contains(r.body, "ada") {
			t.Fatalf("it served %s", r.body)
		}
		return r.status == 200
	})
	s.restart()
	s.eachShows(topic, "0:1 1:1")
}
