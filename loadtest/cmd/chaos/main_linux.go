// Command chaos is Brock's fault harness. docs/guarantees.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/chaos"
	"github.com/brocklog/brock/loadtest/chaos/rig"
)

const usage = `usage: chaos [flags] run [FAULT...]        inject faults under load and check the history
       chaos [flags] upgrade BINARY        upgrade a cluster from that release, under load
       chaos [flags] scenarios [NAME...]   show single promises
       chaos [flags] mutants [NAME...]     show that the checker can fail

faults: %s

flags:
`

func main() {
	h := &chaos.Harness{Out: os.Stdout}
	var plan chaos.Plan
	flag.StringVar(&h.Root, "root", ".", "the repository to build the server from")
	flag.StringVar(&h.Binary, "binary", "", "a built server to use; mutants and clock jumps still build their own")
	flag.Uint64Var(&h.Seed, "seed", uint64(time.Now().Unix()), "seed of the faults and the clients")
	flag.BoolVar(&h.Timed, "timed", false, "fail a scenario that misses a promised time; needs a quiet machine")
	flag.IntVar(&plan.Nodes, "nodes", 3, "nodes in a run: 1, 3 or 5")
	flag.DurationVar(&plan.Duration, "duration", 2*time.Minute, "least length of a run")
	flag.IntVar(&plan.Kills, "kills", 0, "least number of kills in a run")
	flag.IntVar(&plan.PowerLosses, "power-losses", 0, "least number of power losses in a run")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, usage, strings.Join(chaos.FaultNames(), " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	command := map[string]func(context.Context, []string) error{
		"scenarios": h.Scenarios,
		"mutants":   h.Mutants,
		"upgrade": func(ctx context.Context, binaries []string) error {
			if len(binaries) != 1 {
				return errors.New("upgrade takes the binary of one release; `make chaos-upgrade` builds it")
			}
			return h.Upgrade(ctx, binaries[0])
		},
		"run": func(ctx context.Context, faults []string) error {
			plan.Faults = faults
			return h.Run(ctx, plan)
		},
	}[flag.Arg(0)]
	if command == nil {
		flag.Usage()
		os.Exit(2)
	}
	var status int
	var err error
	if rig.Sandboxed() {
		err = inside(h, command)
	} else {
		status, err = outside(h.Root)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		status = 1
	}
	os.Exit(status)
}

// outside fetches the server's modules while there is still a network.
func outside(root string) (int, error) {
	list := exec.Command("go", "list", "-deps", "./cmd/brock")
	list.Dir, list.Stderr = root, os.Stderr
	if err := list.Run(); err != nil {
		return 0, fmt.Errorf("is -root %s the Brock repository? %w", root, err)
	}
	return rig.Reenter()
}

func inside(h *chaos.Harness, command func(context.Context, []string) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if h.Network, err = rig.NewNetwork(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Network.Close()) }()
	if h.Dir, err = os.MkdirTemp("", "brock-chaos-"); err != nil {
		return err
	}
	fmt.Printf("%s: seed %d, logs in %s\n", flag.Arg(0), h.Seed, h.Dir)
	if err := command(ctx, flag.Args()[1:]); err != nil {
		return fmt.Errorf("%w\nseed %d; the logs, data and history are kept in %s", err, h.Seed, h.Dir)
	}
	fmt.Println("passed")
	return os.RemoveAll(h.Dir)
}
