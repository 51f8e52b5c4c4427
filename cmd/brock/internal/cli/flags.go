package cli

import (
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
