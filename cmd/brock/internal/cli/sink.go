package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/filesink"
	"github.com/brocklog/brock/connect/pgsink"
)

const skipExpiredUsage = "go on past records that retention removed before the sink read them, in place of stopping"

func newSink() *cobra.Command {
	return parent("sink", "Write a topic to a table or to files", newPostgresSink(), newFileSink())
}

func newPostgresSink() *cobra.Command {
	var config pgsink.Config
	var database postgresURL
	cmd := &cobra.Command{
		Use:     "postgres NAME --topic TOPIC --table TABLE",
		Short:   "Keep a PostgreSQL table in step with a topic",
		Long:    "Inserts, updates and deletes rows by the table's primary key, from JSON objects or a source's change events.",
		Example: "  BROCK_POSTGRES_URL=postgres://localhost/reports brock sink postgres mirror --topic shop.public.orders --table orders",
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Topic, "topic", "", "the `topic` to read")
	flags.StringVar(&config.Table, "table", "", "the `table` to write, as SQL spells it")
	flags.StringVar(&config.SourceTable, "source-table", "", "take only the events of this `table`, as schema.table or SOURCE.schema.table")
	flags.StringVar(&config.DeadLetterTopic, "dead-letter-topic", "", "send records that cannot be stored to this `topic`, in place of stopping")
	flags.BoolVar(&config.IgnoreExtraFields, "ignore-extra-fields", false, "pass over fields for which the table has no column")
	flags.BoolVar(&config.SkipExpired, "skip-expired", false, skipExpiredUsage)
	database.addFlag(cmd)

	return jobCommand(cmd, func(r *run, job *connect.Job) (err error) {
		switch {
		case config.Topic == "" || config.Table == "":
			return usageError("give both --topic and --table")
		case config.DeadLetterTopic == config.Topic:
			return usageError("--dead-letter-topic must differ from --topic")
		}
		if config.URL, err = database.read(); err != nil {
			return err
		}
		return r.runJob(job, func() error { return pgsink.Run(r.ctx, job, config) })
	})
}

func newFileSink() *cobra.Command {
	var config filesink.Config
	var to, format, maxBytes string
	maxAge := durationFlag{value: 5 * time.Minute}
	cmd := &cobra.Command{
		Use:   "files NAME --topic TOPIC --to DIR|s3://BUCKET/PREFIX",
		Short: "Write a topic to Parquet or NDJSON files",
		Long: "Writes whole files under date=YYYY-MM-DD/, with each record in exactly one.\n" +
			"S3 takes AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and if set AWS_SESSION_TOKEN, AWS_REGION and AWS_ENDPOINT_URL.",
		Example: "  brock sink files archive --topic orders --to ./orders",
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Topic, "topic", "", "the `topic` to read")
	flags.StringVar(&to, "to", "", "a `directory`, or s3://bucket/prefix")
	flags.StringVar(&format, "format", string(filesink.Parquet), "parquet or ndjson")
	flags.StringVar(&maxBytes, "max-bytes", "256MiB", "write files once their records take this `size` as NDJSON")
	flags.Var(&maxAge, "max-age", "write files once their first record has waited this long")
	flags.BoolVar(&config.SkipExpired, "skip-expired", false, skipExpiredUsage)

	return jobCommand(cmd, func(r *run, job *connect.Job) (err error) {
		config.Format = filesink.Format(format)
		config.MaxAge = maxAge.value
		config.MaxBytes, err = parseBytes(maxBytes)
		switch {
		case config.Topic == "" || to == "":
			return usageError("give both --topic and --to")
		case config.Format != filesink.Parquet && config.Format != filesink.NDJSON:
			return usageError("--format is parquet or ndjson")
		case err != nil || config.MaxBytes < 1 || config.MaxBytes > filesink.MaxFileBytes:
			return usageError("--max-bytes is a size such as 500MB, up to 4GiB")
		case config.MaxAge <= 0:
			return usageError("--max-age must be above 0")
		}
		if config.To, err = filesink.ParseDestination(to); err != nil {
			return usageError("--to: %w", err)
		}
		return r.runJob(job, func() error { return filesink.Run(r.ctx, job, config) })
	})
}
