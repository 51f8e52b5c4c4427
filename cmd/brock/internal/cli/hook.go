package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

const hookSecretVariable = "BROCK_HOOK_SECRET"

func newHook() *cobra.Command {
	return parent("hook", "Take signed webhooks from GitHub, Stripe, Shopify, Slack and others",
		newHookSet(), newHookList(), newHookDescribe(), newHookDelete())
}

func hookNames(ctx context.Context, c *brock.Client) []string {
	hooks, _ := c.Hooks(ctx)
	return each(hooks, func(h brock.Hook) string { return h.Name })
}

func newHookSet() *cobra.Command {
	var settings brock.HookSettings
	var secretFile string
	cmd := &cobra.Command{
		Use: "set HOOK", Aliases: []string{"create"}, Short: "Create or replace a hook",
		Long: "Create or replace a hook. If its secret changes, the old one verifies for another day.\n\n" +
			"The secret comes from " + hookSecretVariable + " or --secret-file, since other users can see a command's arguments.",
		Example: "  brock hook set github --topic github --sender github --key-field /repository/id --secret-file github.secret",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(hookNames),
	}
	flags := cmd.Flags()
	flags.StringVar(&settings.Topic, "topic", "", "the `topic` that stores the events")
	flags.StringVar(&settings.Sender, "sender", "", "whose `rules` the signatures follow: github, stripe, shopify, slack or standard")
	flags.StringVar(&secretFile, "secret-file", "", "a `file` with the secret that the sender signs with, or - for standard input")
	optionalFlag(flags, &settings.KeyField, "key-field", parseText, "the `member` or JSON Pointer that holds a record's key")
	completeFlag(cmd, "topic", lister(topicNames).complete)
	completeFlag(cmd, "sender", choices("github", "stripe", "shopify", "slack", "standard"))
	return clientCommand(cmd, func(r *run, args []string) (err error) {
		if settings.Topic == "" || settings.Sender == "" {
			return usageError("give --topic and --sender; see brock hook set --help")
		}
		settings.Secret, err = r.hookSecret(secretFile)
		if err != nil {
			return err
		}
		hook, err := r.client.PutHook(r.ctx, args[0], settings)
		if err != nil {
			return err
		}
		return r.report(hook, func(p *page) { p.hook(hook) })
	})
}

func (r *run) hookSecret(file string) (string, error) {
	secret := os.Getenv(hookSecretVariable)
	if file != "" {
		text, err := r.readSmallFile(file)
		if err != nil {
			return "", usageError("--secret-file: %v", err)
		}
		secret = text
	}
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return "", usageError("put the sender's secret in %s, or in the file that --secret-file names", hookSecretVariable)
	}
	return secret, nil
}

// readSmallFile reads the start of a file, or with "-" of standard input. The server refuses what is too long.
func (r *run) readSmallFile(name string) (string, error) {
	const maxBytes = 128 << 10
	source := r.in
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxBytes))
	return string(text), err
}

func (p *page) hook(h *brock.Hook) {
	rows := []row{
		{"Hook", h.Name},
		{"Sender", h.Sender},
		{"Sender posts to", "/v1/hooks/" + h.Name + "/events"},
		{"Topic", h.Topic},
		{"Key field", orDash(h.KeyField)},
	}
	if h.OldSecretUntil != nil {
		rows = append(rows, row{"Old secret until", *h.OldSecretUntil})
	}
	p.table("", rows)
}

func newHookList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List hooks",
		Example: "  brock hook list",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		hooks, err := r.client.Hooks(r.ctx)
		if err != nil {
			return err
		}
		return r.report(map[string]any{"hooks": hooks}, func(p *page) {
			if len(hooks) == 0 {
				p.line("No hooks. Make one with: brock hook set NAME --topic TOPIC --sender github --secret-file FILE")
				return
			}
			p.table("HOOK,SENDER,TOPIC,KEY FIELD", each(hooks, func(h brock.Hook) row {
				return row{h.Name, h.Sender, h.Topic, orDash(h.KeyField)}
			}))
		})
	})
}

func newHookDescribe() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe HOOK", Short: "Show a hook's settings, but not its secret",
		Example: "  brock hook describe github",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(hookNames),
	}
	return clientCommand(cmd, func(r *run, args []string) error {
		hook, err := r.client.Hook(r.ctx, args[0])
		if err != nil {
			return err
		}
		return r.report(hook, func(p *page) { p.hook(hook) })
	})
}

func newHookDelete() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete HOOK", Short: "Delete a hook, and keep its topic",
		Example: "  brock hook delete github --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(hookNames),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if err := r.confirm(yes, "Delete hook %s, and refuse its sender from now on?", args[0]); err != nil {
			return err
		}
		if err := r.client.DeleteHook(r.ctx, args[0]); err != nil {
			return err
		}
		return r.reportDeleted("hook", args[0])
	})
}
