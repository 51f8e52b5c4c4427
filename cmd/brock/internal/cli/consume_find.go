package cli

import (
	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

// findOptions are the flags of consume that pick records. None reads a variable, which would quietly hide records.
type findOptions struct{ brock.FetchOptions }

func (f *findOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	keyFlags(flags, &f.Filter.Key, "only the records of this `key`")
	flags.StringVar(&f.Filter.Contains, "contains", "", "only records whose value has this `text`")
	flags.StringVar(&f.Filter.Match, "match", "", "only values that contain this `JSON`, such as '{\"status\":\"paid\"}'")
	flags.StringVar(&f.Until, "until", "", "end at this `position`, written as for --from")
	optionalFlag(flags, &f.UntilOffset, "until-offset", parseCount[int64], "end before this `offset` of --partition")
	clockFlag(cmd, &f.Clock)
	flags.StringVar(&f.Offsets, "offsets", "", "start partitions at these `offsets`, as 0:17,1:4; others start at --from")
	readNoVariable(flags, "contains", "match", "until", "until-offset", "offsets")
}

func (f *findOptions) check(o *consumeOptions) error {
	onePartition := o.partition != nil || o.offset != nil || o.last != nil || f.UntilOffset != nil
	picks := f.Filter != brock.Filter{} || f.Until != "" || f.UntilOffset != nil || f.Offsets != ""
	switch {
	case picks && o.group != "":
		return usageError("a group reads every record from its commits on; leave out --group, or the filters, --until and --offsets")
	case f.Offsets != "" && onePartition:
		return usageError("--offsets is for a whole topic; with --partition, use --offset")
	case f.Until != "" && f.UntilOffset != nil:
		return usageError("give only one of --until and --until-offset")
	}
	return nil
}
