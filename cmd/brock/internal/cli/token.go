package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newToken() *cobra.Command {
	return parent("token", "Create, list and revoke access tokens", newTokenCreate(), newTokenList(), newTokenDelete())
}

func newTokenCreate() *cobra.Command {
	var specs []string
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token and print its secret, which cannot be read again",
		Long: "Create a token and print its secret, which cannot be read again.\n\n" +
			"A grant is ACTION:RESOURCE, or admin alone. The actions are produce, consume and manage\n" +
			"on topics, group on groups, and queue on queues. A resource is a name, or a prefix that ends in *.",
		Example: `  brock token create shop --grant 'produce:orders*'
  brock token create billing --grant consume:orders --grant group:billing > billing.token`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringSliceVar(&specs, "grant", nil, "an `action:resource` that the token allows; may be repeated")
	completeFlag(cmd, "grant", cobra.FixedCompletions([]string{"produce:", "consume:", "manage:", "group:", "queue:", "admin"},
		cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace))
	return clientCommand(cmd, func(r *run, args []string) error {
		grants, err := parseGrants(specs)
		if err != nil {
			return err
		}
		token, err := r.client.CreateToken(r.ctx, args[0], grants...)
		if err != nil {
			return err
		}
		if token.Token == nil {
			return errors.New("the server's answer holds no secret; check --url")
		}
		if len(grants) == 0 {
			r.status.say("warning: with no --grant, token %s may use no topic and no group", token.Name)
		}
		// Not wrapped: a reader that left is a failure here.
		if err := r.report(token, func(p *page) { p.line("%s", *token.Token) }); err != nil {
			return fmt.Errorf("token %s was made, but its secret could not be written (%s); delete it and make it again", token.Name, err.Error())
		}
		r.status.say("created token %s; keep the secret, which cannot be shown again", token.Name)
		return nil
	})
}

func parseGrants(specs []string) ([]brock.Grant, error) {
	grants := []brock.Grant{}
	for _, spec := range specs {
		action, resource, _ := strings.Cut(strings.TrimSpace(spec), ":")
		if action == "admin" {
			resource = cmp.Or(resource, "*")
		}
		if resource == "" {
			return nil, usageError("--grant %q names no resource; write ACTION:RESOURCE, as in produce:orders or 'consume:*'", spec)
		}
		grants = append(grants, brock.Grant{Action: action, Resource: resource})
	}
	return grants, nil
}

func newTokenList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tokens with their grants",
		Example: "  brock token list",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		tokens, err := r.client.Tokens(r.ctx)
		if err != nil {
			return err
		}
		return r.report(map[string]any{"tokens": tokens}, func(p *page) {
			if len(tokens) == 0 {
				p.line("No tokens. Make one with: brock token create NAME --grant produce:TOPIC")
				return
			}
			p.table("TOKEN,CREATED,GRANTS", each(tokens, func(t brock.Token) row {
				grants := each(t.Grants, func(g brock.Grant) string { return g.Action + ":" + g.Resource })
				return row{t.Name, orDash(t.CreatedAt), cmp.Or(strings.Join(grants, ","), "-")}
			}))
		})
	})
}

func newTokenDelete() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete NAME", Aliases: []string{"revoke"}, Short: "Revoke a token, and end its open streams",
		Example: "  brock token delete shop --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(tokenNames),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if err := r.confirm(yes, "Revoke token %s?", args[0]); err != nil {
			return err
		}
		if err := r.client.DeleteToken(r.ctx, args[0]); err != nil {
			return err
		}
		return r.reportDeleted("token", args[0])
	})
}
