package compat

import (
	"fmt"
	"testing"
)

// Each script commits, aborts, and then leaves a transaction open while a second producer takes its transactional id.
func TestClientsCommitAbortAndFence(t *testing.T) {
	t.Parallel()
	onOneNodeAndThree(t, func(t *testing.T, c *cluster) {
		for _, name := range []string{"confluent", "kafkajs"} {
			n := c.nodes[0]
			check(t, n.call("PUT", "/v1/topics/"+name, "", `{"partitions":1}`, nil))
			var zombie string
			check(t, clientsOf(t, c)[name].(script).step(t.Context(), func(line string) { zombie += line }, "transact", name))

			var page struct {
				Records []struct {
					Value []byte `json:"value_base64"`
				}
			}
			check(t, n.call("GET", "/v1/topics/"+name+"/partitions/0/records", "", "", &page))
			var commits struct{ Offsets []struct{ Offset int } }
			check(t, n.call("GET", "/v1/groups/"+name+"/commits", "", "", &commits))
			got := fmt.Sprintf("%s %s %v", zombie, page.Records, commits.Offsets)
			if want := "fenced [{committed} {successor}] [{1}]"; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	})
}
