package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

type groupReset struct {
	topic, to string
	clock     string
	partition *int
	offset    *int64
	dryRun    bool
}

func newGroupReset() *cobra.Command {
	var o groupReset
	cmd := &cobra.Command{
		Use:   "reset GROUP",
		Short: "Move a group's commits, to read records again or to skip them",
		Long:  "Move a group's commits on one topic. Members that are running go on from the new place.",
		Example: `  brock group reset billing --to earliest
  brock group reset billing --topic orders --to -15m --dry-run
  brock group reset billing --topic orders --partition 0 --offset 2`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstArgument(groupNames),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.topic, "topic", "", "the `topic`; needed unless the group reads just one")
	flags.StringVar(&o.to, "to", "", "a `position`: earliest, latest, a time, or a negative duration such as -15m")
	clockFlag(cmd, &o.clock)
	optionalFlag(flags, &o.partition, "partition", parseCount[int], "move only this `partition`")
	optionalFlag(flags, &o.offset, "offset", parseCount[int64], "the next `offset` to read in --partition")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the new commits, and change nothing")
	completeFlag(cmd, "topic", lister(topicNames).complete)
	completeFlag(cmd, "to", choices("earliest", "latest"))
	return clientCommand(cmd, func(r *run, args []string) error { return o.run(r, args[0]) })
}

func (o *groupReset) run(r *run, group string) error {
	switch {
	case (o.to == "") == (o.offset == nil):
		return usageError("say where to: either --to with earliest, latest, a time or a negative duration, or --partition with --offset")
	case o.offset != nil && o.partition == nil:
		return usageError("--offset needs --partition, since each partition has its own offsets")
	}
	if err := o.findTopic(r, group); err != nil {
		return err
	}
	before, err := r.client.Commits(r.ctx, group, o.topic)
	isNew := errors.Is(err, brock.ErrGroupNotFound)
	if err != nil && !isNew {
		return err
	}
	request, err := o.request(r, group)
	if err != nil {
		return err
	}
	request.DryRun = &o.dryRun
	after, err := r.client.ResetGroup(r.ctx, group, request)
	if err != nil {
		return err
	}
	if isNew && !o.dryRun {
		r.status.say("there was no group %s, so the reset made it", group)
	}
	return r.report(map[string]any{"offsets": after}, func(p *page) {
		p.table("TOPIC,PARTITION,FROM,TO", each(after, func(c brock.CommittedOffset) row {
			if i := indexOfPartition(before, c.Partition); i >= 0 {
				return row{c.Topic, c.Partition, before[i].Offset, c.Offset}
			}
			return row{c.Topic, c.Partition, "-", c.Offset}
		}))
		if o.dryRun {
			p.line("Nothing was changed, since this is a dry run.")
		}
	})
}

func (o *groupReset) findTopic(r *run, group string) error {
	if o.topic != "" {
		return nil
	}
	g, err := r.client.Group(r.ctx, group)
	if err != nil {
		return err
	}
	topics := topicsOf(g)
	if len(topics) != 1 {
		return usageError("pass --topic; group %s reads %s: %s", group, counted(len(topics), "topic"), strings.Join(topics, ", "))
	}
	o.topic = topics[0]
	return nil
}

func (o *groupReset) request(r *run, group string) (brock.ResetRequest, error) {
	if o.offset != nil {
		return brock.ResetRequest{Offsets: []brock.CommittedOffset{{Topic: o.topic, Partition: *o.partition, Offset: *o.offset}}}, nil
	}
	if o.partition == nil {
		return brock.ResetRequest{Topic: &o.topic, To: &o.to, Clock: unlessEmpty(o.clock)}, nil
	}
	// The API takes a position only for a whole topic. A dry run turns it into offsets.
	offsets, err := r.client.ResetGroup(r.ctx, group, brock.ResetRequest{Topic: &o.topic, To: &o.to, Clock: unlessEmpty(o.clock), DryRun: new(true)})
	if err != nil {
		return brock.ResetRequest{}, err
	}
	i := indexOfPartition(offsets, *o.partition)
	if i < 0 {
		return brock.ResetRequest{}, noSuchPartition(o.topic, *o.partition, len(offsets))
	}
	return brock.ResetRequest{Offsets: offsets[i : i+1]}, nil
}

func indexOfPartition(offsets []brock.CommittedOffset, partition int) int {
	return slices.IndexFunc(offsets, func(c brock.CommittedOffset) bool { return c.Partition == partition })
}

func noSuchPartition(topic string, partition, partitions int) error {
	return withStatus(exitNotFound, fmt.Errorf("topic %s has no partition %d; its partitions are 0 to %d", topic, partition, partitions-1))
}
