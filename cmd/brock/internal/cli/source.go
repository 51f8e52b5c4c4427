package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/pgsource"
)

func newSource() *cobra.Command {
	return parent("source", "Bring another system's changes into topics", newPostgresSource())
}

func newPostgresSource() *cobra.Command {
	var config pgsource.Config
	var database postgresURL
	var tables []string
	var drop, yes bool
	cmd := &cobra.Command{
		Use:   "postgres NAME --tables TABLE,...",
		Short: "Copy PostgreSQL tables into topics, and follow their changes",
		Long: "Copies each table into the topic NAME.schema.table, and then stores each change exactly once.\n" +
			"PostgreSQL keeps its WAL for a stopped source, so remove one that is no longer needed with --drop.",
		Example: "  BROCK_POSTGRES_URL=postgres://localhost/shop brock source postgres shop --tables public.orders,public.customers",
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&tables, "tables", nil, "the `tables` to follow, as SQL spells them, with commas between them")
	flags.StringVar(&config.Topic, "topic", "", "put the events of all tables in this `topic`")
	flags.IntVar(&config.Partitions, "partitions", 1, "the partitions of each topic that the source creates")
	flags.BoolVar(&config.OmitLargeValues, "omit-large-values", false, "leave out values that do not fit a record, in place of stopping")
	flags.BoolVar(&drop, "drop", false, "remove the source's slot, publication and position; its topics stay")
	database.addFlag(cmd)
	yesFlag(cmd, &yes)

	return jobCommand(cmd, func(r *run, job *connect.Job) (err error) {
		if config.URL, err = database.read(); err != nil {
			return err
		}
		if drop {
			return r.dropSource(job, config.URL, yes)
		}
		config.Tables = splitTables(strings.Join(tables, ","))
		switch {
		case len(config.Tables) == 0:
			return usageError("name the tables, as in --tables public.orders")
		case config.Partitions < 1:
			return usageError("--partitions must be 1 or more")
		}
		err = r.runJob(job, func() error { return pgsource.Run(r.ctx, job, config) })
		if notReady, ok := errors.AsType[pgsource.NotReadyError](err); ok {
			for _, problem := range notReady.Problems {
				r.status.say("%v", problem)
			}
			return fmt.Errorf("PostgreSQL is not ready for source %s, and nothing was changed", job.Name)
		}
		return err
	})
}

func (r *run) dropSource(job *connect.Job, url string, yes bool) error {
	if err := r.confirm(yes, "Drop source %s? Changes that it has not yet stored will be lost.", job.Name); err != nil {
		return err
	}
	job.RetryFor = cmp.Or(job.RetryFor, briefRetry)
	if err := pgsource.Drop(r.ctx, job, url); err != nil {
		return err
	}
	return r.report(map[string]string{"dropped": job.Name}, func(p *page) { p.line("dropped source %s", job.Name) })
}

// splitTables splits a list at the commas that are not within double quotes.
func splitTables(list string) []string {
	names := []string{""}
	quoted := false
	for _, c := range list {
		if c == '"' {
			quoted = !quoted
		}
		if c == ',' && !quoted {
			names = append(names, "")
		} else {
			names[len(names)-1] += string(c)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" })
}
