package cli

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brocklog/brock/internal/timeparse"
)

// durationFlag reads a duration as the API does.
type durationFlag struct {
	value time.Duration
	given bool
}

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if d.value == 0 {
		return ""
	}
	return timeparse.FormatDuration(d.value)
}

func (d *durationFlag) Set(text string) (err error) {
	d.value, err = timeparse.Duration(text)
	d.given = true
	return err
}

// optionalFlag adds a flag whose target stays nil unless the flag is given.
func optionalFlag[T any](flags *pflag.FlagSet, target **T, name string, parse func(string) (T, error), usage string) {
	flags.Func(name, usage, func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	})
}

func parseText(text string) (string, error) { return text, nil }

func parseCount[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, errors.New("give a whole number, 0 or more")
	}
	return T(n), nil
}

func parseBytes(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	// humanize drops commas, and would read 1,5GB as 15 GB.
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("give a size such as 1048576, 500MB or 1.5GiB")
	}
	return int64(n), nil
}

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask, even on a terminal")
}

const noVariable = "brock-no-variable"

// readNoVariable is for flags that a variable set for another command must not fill: a BROCK_KEY for produce must not aim an erasure.
func readNoVariable(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations = map[string][]string{noVariable: nil}
	}
}

// ReadsVariable reports whether a flag that is not given takes the value of its BROCK_* variable.
func ReadsVariable(flag *pflag.Flag) bool {
	_, refuses := flag.Annotations[noVariable]
	return !refuses
}

// keyFlags adds --key and --key-base64, which both set key.
func keyFlags(flags *pflag.FlagSet, key **string, usage string) {
	setter := func(decode func(string) ([]byte, error)) func(string) error {
		return func(text string) error {
			if *key != nil {
				return errors.New("give one key, by --key or --key-base64")
			}
			decoded, err := decode(text)
			*key = new(string(decoded))
			return err
		}
	}
	flags.Func("key", usage, setter(func(text string) ([]byte, error) { return []byte(text), nil }))
	flags.Func("key-base64", "as --key, for `bytes` in base64", setter(base64.StdEncoding.DecodeString))
	readNoVariable(flags, "key", "key-base64")
}

func clockFlag(cmd *cobra.Command, clock *string) {
	cmd.Flags().StringVar(clock, "clock", "", "the `clock` that a time goes by: record (default) for the timestamp, or stored")
	readNoVariable(cmd.Flags(), "clock")
	completeFlag(cmd, "clock", choices("record", "stored"))
}
