// Command k6run runs the scripts in k6/ on a separately installed k6, against a server that it starts or at a given
// URL. Its arguments name the scripts; with none it runs them all. Run it from the loadtest directory.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brocklog/brock/loadtest/internal/testbed"
)

func main() {
	k6 := flag.String("k6", "k6", "the k6 `program`")
	url := flag.String("url", "", "a running server, whose token is in BROCK_TOKEN (default: start one)")
	brock := flag.String("brock", "../bin/brock", "the `binary` to start")
	flag.Parse()
	if err := run(*k6, *url, *brock, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "loadtest:", err)
		os.Exit(1)
	}
}

func run(k6, url, brock string, names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := exec.LookPath(k6); err != nil {
		return fmt.Errorf("install k6 (https://k6.io), or give its path in K6: %w", err)
	}
	names, err := scripts(names)
	if err != nil {
		return err
	}
	bed, err := testbed.New("")
	if err != nil {
		return err
	}
	defer bed.Close()
	if url == "" {
		servers, err := bed.Brock(ctx, brock, 1)
		if err != nil {
			return fmt.Errorf("%w%s", err, bed.Logs())
		}
		url = servers[0].URL()
	}
	var failures []error
	for _, name := range names {
		fmt.Printf("\n=== %s\n", name)
		// An interrupt from the terminal reaches k6 too, which then runs the script's teardown.
		cmd := exec.Command(k6, "run", "--no-usage-report", "--quiet", "--address", "", "k6/"+name+".js")
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "BROCK_URL="+url), os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			failures = append(failures, fmt.Errorf("%s failed: %w", name, err))
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	return errors.Join(failures...)
}

// scripts checks the names given, or lists them all.
func scripts(names []string) ([]string, error) {
	all, _ := filepath.Glob("k6/*.js")
	if len(all) == 0 {
		return nil, errors.New("no scripts in k6/: run this from the loadtest directory")
	}
	for i, path := range all {
		all[i] = strings.TrimSuffix(filepath.Base(path), ".js")
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("no script %q; there are: %s", name, strings.Join(all, " "))
		}
	}
	if len(names) == 0 {
		return all, nil
	}
	return names, nil
}
