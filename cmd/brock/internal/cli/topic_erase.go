package cli

import (
	"github.com/spf13/cobra"
)

func newTopicErase() *cobra.Command {
	var key *string
	var yes bool
	cmd := &cobra.Command{
		Use: "erase TOPIC", Short: "Erase every record of one key",
		Long: "Erase every record that a key has so far, from every read at once and then from every disk.\n" +
			"Later records of the key are kept. Older backups and sinks keep their copies.",
		Example: "  brock topic erase orders --key user-7 --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(topicNames),
	}
	keyFlags(cmd.Flags(), &key, "the `key` to erase")
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if key == nil {
			return usageError("say which key to erase, with --key or --key-base64")
		}
		if err := r.confirm(yes, "Erase every record of the key %q from topic %s?", *key, args[0]); err != nil {
			return err
		}
		if err := r.client.EraseKey(r.ctx, args[0], append([]byte{}, *key...)); err != nil {
			return err
		}
		return r.report(map[string]any{"topic": args[0], "erased": true}, func(p *page) { p.line("Erased the key %q from topic %s.", *key, args[0]) })
	})
}
