package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

const completionTimeout = 2 * time.Second

// A lister asks the server for names to complete. A failure gives none.
type lister func(context.Context, *brock.Client) []string

func topicNames(ctx context.Context, c *brock.Client) []string {
	topics, _ := c.Topics(ctx)
	return each(topics, func(t brock.Topic) string { return t.Name })
}

func groupNames(ctx context.Context, c *brock.Client) []string {
	groups, _ := c.Groups(ctx)
	return each(groups, func(g brock.Group) string { return g.Name })
}

func tokenNames(ctx context.Context, c *brock.Client) []string {
	tokens, _ := c.Tokens(ctx)
	return each(tokens, func(t brock.Token) string { return t.Name })
}

func nodeIDs(ctx context.Context, c *brock.Client) []string {
	cluster, err := c.Cluster(ctx)
	if err != nil {
		return nil
	}
	return each(cluster.Nodes, func(n brock.Node) string { return strconv.Itoa(n.ID) })
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func (list lister) complete(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	// Completion runs no hooks, so the variables have not been copied into the flags.
	setting := func(name, variable string) string {
		flag := cmd.Flag(name)
		if flag.Changed {
			return flag.Value.String()
		}
		return cmp.Or(os.Getenv(variable), flag.DefValue)
	}
	conn := connection{
		urls: setting("url", "BROCK_URL"), tokenFile: setting("token-file", "BROCK_TOKEN_FILE"), caFile: setting("ca-file", "BROCK_CA_FILE"),
	}
	client, err := conn.connect(-1, nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	names := slices.DeleteFunc(list(ctx, client), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return each(names, printable), cobra.ShellCompDirectiveNoFileComp
}

// firstArgument completes a command's first argument, and nothing after it.
func firstArgument(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return list.complete(cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // The flag does not exist.
	}
}

func choices(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}
