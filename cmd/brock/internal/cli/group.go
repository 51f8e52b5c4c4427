package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newGroup() *cobra.Command {
	return parent("group", "List, describe, reset and delete consumer groups",
		newGroupList(), newGroupDescribe(), newGroupReset(), newGroupDelete())
}

func newGroupList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List groups with their lag",
		Example: "  brock group list --json | jq -r '.groups[] | select(.lag > 1000) | .name'",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		groups, err := r.client.Groups(r.ctx)
		if err != nil {
			return err
		}
		return r.report(map[string]any{"groups": groups}, func(p *page) {
			if len(groups) == 0 {
				p.line("No groups. One is made by its first read: brock consume TOPIC --group NAME")
				return
			}
			p.table("GROUP,STATE,MEMBERS,LAG,TOPICS", each(groups, func(g brock.Group) row {
				return row{g.Name, g.State, len(g.Members), groupLag(&g, humanize.Comma(g.Lag)), cmp.Or(strings.Join(topicsOf(&g), ","), "-")}
			}))
		})
	})
}

// groupLag adds to lag, the known part of the group's, how much is not known.
func groupLag(g *brock.Group, lag string) string {
	if g.UnavailablePartitions == nil {
		return lag
	}
	return lag + " + " + counted(*g.UnavailablePartitions, "partition") + " with no leader"
}

// describeGroup also works while some of the group's partitions have no leader.
func (r *run) describeGroup(name string) (*brock.Group, error) {
	g, err := r.client.PartialGroup(r.ctx, name)
	if errors.Is(err, brock.ErrInvalidRequest) {
		// The server may be of a release that has no partial answers.
		return r.client.Group(r.ctx, name)
	}
	return g, err
}

func topicsOf(g *brock.Group) []string {
	topics := each(g.Partitions, func(p brock.GroupPartition) string { return p.Topic })
	slices.Sort(topics)
	return slices.Compact(topics)
}

func newGroupDescribe() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe GROUP", Short: "Show a group's members, commits and lag",
		Example: "  brock group describe billing",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(groupNames),
	}
	return clientCommand(cmd, func(r *run, args []string) error {
		g, err := r.describeGroup(args[0])
		if err != nil {
			return err
		}
		return r.report(g, func(p *page) { p.group(g) })
	})
}

func (p *page) group(g *brock.Group) {
	p.table("", []row{{"Group", g.Name}, {"State", g.State}, {"Lag", groupLag(g, counted(g.Lag, "record"))}})
	if len(g.Members) > 0 {
		p.gap()
		p.table("MEMBER,PARTITIONS,LAST SEEN", each(g.Members, func(m brock.GroupMember) row {
			return row{m.Name, len(m.Assignment), m.LastSeen}
		}))
	}
	if len(g.Partitions) == 0 {
		return
	}
	most := slices.Max(each(g.Partitions, func(gp brock.GroupPartition) int64 { return gp.Lag }))
	p.gap()
	p.table("TOPIC,PARTITION,MEMBER,COMMITTED,END,BEHIND,LAG,", each(g.Partitions, func(gp brock.GroupPartition) row {
		if gp.Unavailable != nil && *gp.Unavailable {
			return row{gp.Topic, gp.Partition, orDash(gp.Member), orDash(gp.CommittedOffset), "?", "?", "?", "no leader"}
		}
		behind := time.Duration(gp.LagSeconds * float64(time.Second)).Round(time.Second)
		return row{
			gp.Topic, gp.Partition, orDash(gp.Member), orDash(gp.CommittedOffset), gp.LogEndOffset,
			behind, humanize.Comma(gp.Lag), depthBar(gp.Lag, most),
		}
	}))
}

func newGroupDelete() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete GROUP", Short: "Delete a group that has no members, with its commits",
		Example: "  brock group delete billing --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(groupNames),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if err := r.confirm(yes, "Delete group %s and its commits?", args[0]); err != nil {
			return err
		}
		if err := r.client.DeleteGroup(r.ctx, args[0]); err != nil {
			return err
		}
		return r.reportDeleted("group", args[0])
	})
}
