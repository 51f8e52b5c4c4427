// Command bench measures Brock beside its peers, merges the figures into results.json, and rewrites the results in
// docs/performance.md and the README. It needs Linux and redis-server. Run it from the loadtest directory, as
// `make bench` does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/scenario"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

const (
	resultsFile = "results.json"
	page        = "../docs/performance.md"
	readme      = "../README.md"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var config scenario.Config
	only := flag.String("only", "", "comma-separated `scenarios` to run, in that order (default: all)")
	list := flag.Bool("list", false, "list the scenarios")
	dry := flag.Bool("dry", false, "print the figures, and write no file")
	render := flag.Bool("render", false, "measure nothing: rewrite the tables and the chart from "+resultsFile)
	budget := flag.Duration("budget", 0, "stop after this long, keeping the scenarios that finished (default: no limit)")
	flag.Float64Var(&config.Seconds, "seconds", 1.5, "length of each timed run")
	flag.IntVar(&config.Rounds, "rounds", 3, "timed runs of each system")
	flag.BoolVar(&config.Quick, "quick", false, "check at tiny sizes that the scenarios work; implies -dry")
	flag.BoolVar(&config.BrockOnly, "brock-only", false, "leave out the peers and their targets; implies -dry")
	flag.StringVar(&config.Brock, "brock", "../bin/brock", "the `binary` to measure")
	flag.StringVar(&config.Dir, "dir", "../.tools", "a `directory` on the disk to measure")
	flag.StringVar(&config.ProfileDir, "profile", "", "write CPU and heap profiles of Brock under this `directory`; implies -brock-only")
	flag.Parse()
	config.BrockOnly = config.BrockOnly || config.ProfileDir != ""

	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; name scenarios with -only", flag.Arg(0))
	case *list:
		for _, s := range scenario.All {
			fmt.Printf("%-25s %s\n", s.Name, s.Title)
		}
		return nil
	case *render:
		return writePages()
	case runtime.GOOS != "linux":
		return errors.New("the benchmark reads /proc, so it needs Linux; `brock bench` and `make loadtest` run anywhere")
	case config.Seconds < 0.1 || config.Seconds > 30 || config.Rounds < 1:
		return errors.New("-seconds must be from 0.1 to 30, and -rounds at least 1")
	case config.Quick:
		config.Seconds, config.Rounds = 0.2, 1
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *budget > 0 {
		ctx, stop = context.WithTimeout(ctx, *budget)
		defer stop()
	}
	keep := !*dry && !config.Quick && !config.BrockOnly
	err = measure(ctx, config, chosen, keep)
	if keep {
		// The scenarios that finished are shown even if others failed.
		err = errors.Join(err, writePages())
	}
	return err
}

func choose(only string) (chosen []scenario.Scenario, err error) {
	if only == "" {
		return scenario.All, nil
	}
	for name := range strings.SplitSeq(only, ",") {
		at := slices.IndexFunc(scenario.All, func(s scenario.Scenario) bool { return s.Name == strings.TrimSpace(name) })
		if at < 0 {
			return nil, fmt.Errorf("no scenario %q; -list names them", name)
		}
		chosen = append(chosen, scenario.All[at])
	}
	return chosen, nil
}

// measure goes on past a scenario that fails, and leaves its earlier results alone. A missed target is a result.
func measure(ctx context.Context, config scenario.Config, chosen []scenario.Scenario, keep bool) error {
	lab, err := scenario.NewLab(ctx, config)
	if err != nil {
		return err
	}
	defer lab.Close()
	var unfinished []string
	for _, s := range chosen {
		if ctx.Err() != nil {
			unfinished = append(unfinished, s.Name)
			continue
		}
		fmt.Fprintf(os.Stderr, "== %s\n", s.Name)
		began, stolen := time.Now(), usage.Stolen()
		result, err := lab.Run(ctx, s)
		fmt.Fprintf(os.Stderr, "== %s took %.0f s\n", s.Name, time.Since(began).Seconds())
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s FAILED: %v\n", s.Name, err)
			unfinished = append(unfinished, s.Name)
			continue
		}
		result.Stolen = (usage.Stolen() - stolen).Seconds() / time.Since(began).Seconds() / float64(runtime.NumCPU())
		fmt.Print("\n", result.Markdown(s.Name))
		if keep {
			if err := record(s.Name, result); err != nil {
				return err
			}
		}
	}
	if len(unfinished) > 0 {
		return fmt.Errorf("failed or out of time: -only %s", strings.Join(unfinished, ","))
	}
	return nil
}

func record(name string, result *report.Scenario) error {
	results, err := report.Load(resultsFile)
	if err != nil {
		return err
	}
	results[name] = result
	return results.Save(resultsFile)
}

func writePages() error {
	results, err := report.Load(resultsFile)
	if err != nil {
		return err
	}
	if err := results.WritePage(page, scenario.Table); err != nil {
		return err
	}
	return results.WriteHeadlines(readme, scenario.Table)
}
