package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	brock "github.com/brocklog/brock/clients/go"
)

func newTopic() *cobra.Command {
	return parent("topic", "Create, list, describe, alter and delete topics, and erase keys",
		newTopicCreate(), newTopicList(), newTopicDescribe(), newTopicAlter(), newTopicDelete(), newTopicErase())
}

// addSettingFlags adds the settings that a topic can change.
func addSettingFlags(flags *pflag.FlagSet, s *brock.TopicSettings) {
	optionalFlag(flags, &s.Partitions, "partitions", parseCount[int], "the `number` of partitions (1 in a new topic)")
	optionalFlag(flags, &s.ReplicationFactor, "replication-factor", parseCount[int], "the `number` of nodes that keep each partition (up to 3 in a new topic)")
	optionalFlag(flags, &s.RetentionTime, "retention-time", parseText, "keep records for this `duration`, or forever (7d in a new topic)")
	optionalFlag(flags, &s.RetentionBytes, "retention-bytes", parseBytes, "keep this `size` in each partition, such as 10GiB; -1 sets no limit")
	optionalFlag(flags, &s.TombstoneRetention, "tombstone-retention", parseText, "keep a compacted topic's tombstones for this `duration` (1d in a new topic)")
	optionalFlag(flags, &s.DedupeWindow, "dedupe-window", parseText, "recognise a repeated request for this `duration` (10m in a new topic)")
	optionalFlag(flags, &s.MaxRecordBytes, "max-record-bytes", parseBytes, "the largest record's `size`, up to 8MiB (1MiB in a new topic)")
	optionalFlag(flags, &s.Schema, "schema", parseSchema, "the `file` or the text of a JSON Schema that new values must meet; {} sets none")
	readNoVariable(flags, "schema")
}

func parseSchema(text string) (schema json.RawMessage, err error) {
	schema = []byte(text)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		schema, err = os.ReadFile(text)
		if err != nil {
			return nil, err
		}
	}
	schema = bytes.TrimPrefix(schema, []byte("\ufeff"))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(schema, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("it is not JSON: %w, at byte %d", syntax, syntax.Offset)
	}
	return schema, nil
}

func newTopicCreate() *cobra.Command {
	var settings brock.TopicSettings
	cmd := &cobra.Command{
		Use:   "create TOPIC",
		Short: "Create a topic",
		Long:  "Create a topic. If it exists with the settings given, that is a success too.",
		Example: `  brock topic create orders --partitions 6 --retention-time 30d
  brock topic create prices --compact`,
		Args: cobra.ExactArgs(1),
	}
	addSettingFlags(cmd.Flags(), &settings)
	optionalFlag(cmd.Flags(), &settings.Partitioner, "partitioner", parseText, "the `hash` that places keys: murmur2 (default) or crc32")
	compact := cmd.Flags().Bool("compact", false, "keep the newest record of each key, and drop older ones")
	indexKeys := cmd.Flags().Bool("index-keys", false, "index every record by its key, for fast reads of one key's records")
	completeFlag(cmd, "partitioner", choices("murmur2", "crc32"))
	return clientCommand(cmd, func(r *run, args []string) error {
		if cmd.Flags().Changed("compact") {
			settings.Compact = compact
		}
		if cmd.Flags().Changed("index-keys") {
			settings.IndexKeys = indexKeys
		}
		t, created, err := r.client.CreateTopic(r.ctx, args[0], settings)
		if err != nil {
			return err
		}
		r.status.warn(t.Warnings)
		return r.report(t, func(p *page) {
			if created {
				p.line("Created topic %s with %s.", t.Name, counted(t.Partitions, "partition"))
			} else {
				p.line("Topic %s already exists, with %s.", t.Name, counted(t.Partitions, "partition"))
			}
		})
	})
}

func newTopicList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List topics",
		Example: "  brock topic list --json | jq -r '.topics[].name'",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		topics, err := r.client.Topics(r.ctx)
		if err != nil {
			return err
		}
		return r.report(map[string]any{"topics": topics}, func(p *page) { p.topics(topics) })
	})
}

func newTopicDescribe() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe TOPIC", Short: "Show a topic's settings, and how deep each partition is",
		Example: "  brock topic describe orders",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(topicNames),
	}
	return clientCommand(cmd, func(r *run, args []string) error {
		t, err := r.client.Topic(r.ctx, args[0])
		if err != nil {
			return err
		}
		return r.report(t, func(p *page) {
			p.topicSettings(t)
			p.gap()
			p.partitions(t)
			if !t.Skew.Skewed {
				return
			}
			p.gap()
			p.line("The deepest partition holds %.2f times the average.", t.Skew.Ratio)
			// The report shows keys, so a token that may see the topic may still be refused it.
			if skew, err := r.client.Skew(r.ctx, t.Name, 0); err == nil {
				p.line("%s", skew.Advice)
			}
		})
	})
}

func newTopicAlter() *cobra.Command {
	var settings brock.TopicSettings
	cmd := &cobra.Command{
		Use: "alter TOPIC", Short: "Change a topic's settings",
		Long:    "Change the settings given, and leave the rest. Partitions can only be added, which moves keys.",
		Example: "  brock topic alter orders --retention-time 90d --retention-bytes 10GiB",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(topicNames),
	}
	addSettingFlags(cmd.Flags(), &settings)
	return clientCommand(cmd, func(r *run, args []string) error {
		if settings == (brock.TopicSettings{}) {
			return usageError("give a setting to change, such as --retention-time 30d; see brock topic alter --help")
		}
		t, err := r.client.AlterTopic(r.ctx, args[0], settings)
		if err != nil {
			return err
		}
		r.status.warn(t.Warnings)
		return r.report(t, func(p *page) { p.topicSettings(t) })
	})
}

func newTopicDelete() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete TOPIC", Short: "Delete a topic with its records and commits",
		Example: "  brock topic delete orders --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(topicNames),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if err := r.confirm(yes, "Delete topic %s and all its records?", args[0]); err != nil {
			return err
		}
		if err := r.client.DeleteTopic(r.ctx, args[0]); err != nil {
			return err
		}
		return r.reportDeleted("topic", args[0])
	})
}

func (r *run) reportDeleted(kind, name string) error {
	return r.report(map[string]string{"deleted": name}, func(p *page) { p.line("Deleted %s %s.", kind, name) })
}
