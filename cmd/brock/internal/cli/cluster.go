package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newCluster() *cobra.Command {
	cmd := clientCommand(&cobra.Command{
		Use:   "cluster",
		Short: "Show the cluster's nodes, or remove one",
		Example: `  brock cluster
  brock cluster remove 3 --wait`,
	}, showCluster)
	list := &cobra.Command{
		Use: "list", Aliases: []string{"ls", "nodes"}, Short: "Show the cluster's nodes",
		Example: "  brock cluster list --json | jq -r '.nodes[] | select(.state != \"up\") | .url'",
		Args:    cobra.NoArgs,
	}
	cmd.AddCommand(clientCommand(list, showCluster), newClusterRemove())
	return cmd
}

func showCluster(r *run, _ []string) error {
	c, err := r.client.Cluster(r.ctx)
	if err != nil {
		return err
	}
	return r.report(c, func(p *page) {
		clusterVersion := *cmp.Or(c.ClusterVersion, new(1)) // a server that does not say has the first
		p.line("Cluster %s, as node %d sees it (Brock %s, cluster version %d)", c.ID, c.Self, c.Version, clusterVersion)
		p.gap()
		p.table("NODE,STATE,URL,VERSION", each(c.Nodes, func(n brock.Node) row {
			return row{n.ID, n.State, n.URL, *cmp.Or(n.Version, new("unknown"))}
		}))
	})
}

func newClusterRemove() *cobra.Command {
	var yes, wait bool
	cmd := &cobra.Command{
		Use:   "remove NODE",
		Short: "Move a node's replicas away, then remove it",
		Long: "Move a node's replicas to the other nodes, then remove it from the cluster. NODE is the\n" +
			"number that `brock cluster` shows. Leave the node running until it is gone from that list.",
		Example: "  brock cluster remove 3 --wait",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(nodeIDs),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "end only when the node is gone; --url must lead to another node")
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		id, err := parseCount[int](args[0])
		if err != nil {
			return usageError("%q is not a node's number; `brock cluster` shows them", args[0])
		}
		if err := r.confirm(yes, "Remove node %d from the cluster?", id); err != nil {
			return err
		}
		if err := r.client.RemoveNode(r.ctx, id); err != nil {
			return err
		}
		if !wait {
			return r.report(map[string]any{"id": id, "state": "leaving"}, func(p *page) {
				p.line("Node %d is leaving. Stop it once `brock cluster` no longer lists it.", id)
			})
		}
		if err := awaitRemoval(r, id); err != nil {
			return fmt.Errorf("node %d is leaving, but the wait for it ended: %w", id, err)
		}
		return r.report(map[string]any{"id": id, "state": "removed"}, func(p *page) { p.line("Node %d is removed, and can be stopped.", id) })
	})
}

func awaitRemoval(r *run, id int) error {
	r.status.showBar(-1, false)
	for {
		c, err := r.client.Cluster(r.ctx)
		if err != nil || !slices.ContainsFunc(c.Nodes, func(n brock.Node) bool { return n.ID == id }) {
			return err
		}
		r.status.progress(1, "moving the replicas of node %d", id)
		if err := sleep(r.ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
