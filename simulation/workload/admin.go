package workload

import (
	"fmt"
	"net/http"
	"time"
)

// cycleTopics creates and deletes topics, and requires any node to know of each change once it is acknowledged.
// Each has a new name, and is given up at the first doubt, so a request that arrives late cannot confuse the judgement.
func (c *client) cycleTopics() {
	for i := 0; c.writing(time.Second); i++ {
		path := fmt.Sprintf("/v1/topics/%s-%d", c.name, i)
		created, _ := c.attempt(Request{Method: http.MethodPut, Path: path, Body: Object{}}, nil)
		if created.OK() {
			c.requireTopic(path, true)
		}
		deleted, _ := c.attempt(Request{Method: http.MethodDelete, Path: path}, nil, "topic_not_found")
		if created.OK() && deleted.OK() {
			c.requireTopic(path, false)
		}
	}
}

func (c *client) requireTopic(path string, exists bool) {
	a, span := c.attempt(Get("%s", path), nil, "topic_not_found")
	c.judgeTopic(path, exists, a, span.Call)
}

func (l *Load) judgeTopic(path string, exists bool, a Answer, askedAt time.Duration) {
	switch {
	case exists && a.Code == "topic_not_found":
		l.History.Report("stale-metadata", "%s was created, but at %s a node did not know it", path, askedAt)
	case !exists && a.OK():
		l.History.Report("stale-metadata", "%s was deleted, but at %s a node still described it", path, askedAt)
	}
}
