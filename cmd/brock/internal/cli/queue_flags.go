package cli

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	brock "github.com/brocklog/brock/clients/go"
)

// queueFlags are the settings that `brock queue create` and `alter` were given.
type queueFlags struct {
	queue       brock.QueueSettings
	push        brock.PushSettings
	headersFile string
	noPush      bool
}

func (f *queueFlags) addFixed(cmd *cobra.Command) {
	flags := cmd.Flags()
	optionalFlag(flags, &f.queue.Topic, "topic", parseText, "the `topic` whose records the queue hands out")
	optionalFlag(flags, &f.queue.From, "from", parseText, "the `position` to start at: earliest (default), latest, a time or -15m")
	optionalSwitch(flags, &f.queue.Ordered, "ordered", "hand out each key's records one at a time, in order")
	completeFlag(cmd, "topic", lister(topicNames).complete)
}

func (f *queueFlags) addChangeable(flags *pflag.FlagSet) {
	q := &f.queue
	flags.Func("match", "hand out only values that contain this `JSON`; {} takes all", func(text string) error {
		q.Match = json.RawMessage(text)
		if !json.Valid(q.Match) {
			return errors.New(`give JSON, such as '{"status":"paid"}'`)
		}
		return nil
	})
	optionalFlag(flags, &q.Lease, "lease", parseText, "let a worker have a record for this `duration` (30s in a new queue)")
	optionalFlag(flags, &q.MaxAttempts, "max-attempts", parseCount[int], "the `number` of attempts before a dead letter (10 in a new queue)")
	optionalFlag(flags, &q.Backoff, "backoff", parseText, "wait this `duration` after a first failure, and then ever longer (1s in a new queue)")
	optionalFlag(flags, &q.MaxBackoff, "max-backoff", parseText, "the longest such `duration` (10m in a new queue)")
	optionalFlag(flags, &q.DeadLetterTopic, "dead-letter-topic", parseText, "the `topic` for dead letters (QUEUE.dead in a new queue)")
	optionalSwitch(flags, &q.Paused, "paused", "hand out nothing; --paused=false goes on")

	optionalFlag(flags, &f.push.URL, "push-url", parseText, "have the server POST each record to this `URL`")
	optionalFlag(flags, &f.push.Concurrency, "push-concurrency", parseCount[int], "the `number` of pushes at once (16 in a new push)")
	optionalFlag(flags, &f.push.Timeout, "push-timeout", parseText, "give the endpoint this `duration` to answer (15s in a new push)")
	flags.StringVar(&f.headersFile, "push-headers-file", "", "a `file` with a Name: value on each line, to send with each push; - is standard input")
}

// optionalSwitch is optionalFlag for a flag that needs no value.
func optionalSwitch(flags *pflag.FlagSet, target **bool, name, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		*target = &value
		return err
	})
}

func (f *queueFlags) settings(r *run) (brock.QueueSettings, error) {
	settings := f.queue
	push := f.push
	if f.headersFile != "" {
		text, err := r.readSmallFile(f.headersFile)
		if err != nil {
			return settings, usageError("--push-headers-file: %v", err)
		}
		headers, err := parseHeaderLines(text)
		if err != nil {
			return settings, err
		}
		push.Headers = &headers
	}
	pushGiven := push != (brock.PushSettings{})
	if pushGiven && f.noPush {
		return settings, usageError("--no-push cannot go with the settings of a push")
	}
	if pushGiven || f.noPush {
		settings.Push = &push
	}
	return settings, nil
}

// parseHeaderLines quotes no line, which may hold a secret.
func parseHeaderLines(text string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if !found {
			return nil, usageError("--push-headers-file: line %d is not of the form Name: value", i+1)
		}
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return headers, nil
}
