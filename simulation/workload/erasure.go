package workload

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/brocklog/brock/simulation/history"
)

const (
	// erasable is not among the workload's Topics, whose records must all survive. Its clients judge it themselves.
	erasable           = "erasable"
	erasablePartitions = 2
)

// Erasure has clients write keys, erase them and write them again, and look on any node for what must be gone and what must not.
var Erasure = Workload{
	prepare: func(ctx context.Context, nodes Nodes) error {
		return nodes.CreateTopic(ctx, erasable, Object{"partitions": erasablePartitions, "retention_time": "forever", "dedupe_window": "1h"})
	},
	writers: []role{{"eraser", 2, (*client).eraseKeys}},
}

// eraser is a client, and what it knows of its own records.
type eraser struct {
	*client
	// gone and kept hold records' ids, by their places.
	gone, kept map[history.Position]string
}

func (c *client) eraseKeys() {
	e := eraser{client: c, gone: map[history.Position]string{}, kept: map[history.Position]string{}}
	for i := 0; c.writing(300 * time.Millisecond); i++ {
		key := fmt.Sprint(c.name, ".", i)
		earlier := e.write(key)
		maps.Copy(e.kept, e.write(key+".other"))
		erased, inDoubt := e.erase(key)
		if !erased {
			continue
		}
		maps.Copy(e.gone, earlier)
		history.Add(c.History, &c.History.Erased, key)
		e.look(c.random.IntN(erasablePartitions))
		// A try that got no answer may still come, and erase later records.
		if !inDoubt {
			maps.Copy(e.kept, e.write(key))
		}
	}
	for partition := range erasablePartitions {
		for !e.look(partition) && c.pace(100*time.Millisecond) {
		}
	}
}

// write stores a record of the key in each partition, directly or by a transaction. It returns those that were acknowledged.
func (e *eraser) write(key string) map[history.Position]string {
	var records []Object
	var ids []string
	for partition := range erasablePartitions {
		r := e.newRecord(key, 40)
		ids = append(ids, r.Headers["id"])
		records = append(records, Object{"key": key, "value": r.Value, "headers": r.Headers, "partition": partition})
	}
	request := Post("/v1/topics/"+erasable+"/records", Object{"records": records})
	if e.oneIn(3) {
		request = Post("/v1/transactions", Object{"produce": []Object{{"topic": erasable, "records": records}}})
	}
	request.Key = ids[0]
	var page Page
	if a, _ := e.settle(request, &page); !a.OK() {
		return nil
	}
	if len(page.Produce) == 1 {
		page = page.Produce[0]
	}
	written := map[history.Position]string{}
	for i, placed := range page.Records {
		placed.Topic = erasable
		written[placed.position()] = ids[i]
	}
	return written
}

// erase repeats the request until it is acknowledged. inDoubt says that it took more than one try.
func (e *eraser) erase(key string) (erased, inDoubt bool) {
	request := Request{Method: http.MethodDelete, Path: "/v1/topics/" + erasable + "/records?key=" + key}
	for {
		if a, _ := e.attempt(request, nil); a.OK() {
			return true, inDoubt
		}
		inDoubt = true
		if !e.pace(100 * time.Millisecond) {
			return false, inDoubt
		}
	}
}

// look reads a whole partition from some node, and reports whether that answered.
func (e *eraser) look(index int) bool {
	p := history.Partition{Topic: erasable, Index: index}
	var page Page
	a, span := e.attempt(Get("%s?offset=0&limit=100000", RecordsPath(p)), &page)
	if !a.OK() {
		return false
	}
	shown := map[history.Position]string{}
	for _, r := range observed(page.Records) {
		shown[r.At] = r.ID
		if id, isGone := e.gone[r.At]; isGone {
			e.History.Report("erased", "%s was erased, but at %s a read showed it at %s", id, span.Call, r.At)
		}
	}
	for at, id := range e.kept {
		if at.Partition == p && at.Offset < page.Next && shown[at] != id {
			e.History.Report("lost", "%s was not erased, but at %s a read lacked it at %s", id, span.Call, at)
		}
	}
	return true
}
