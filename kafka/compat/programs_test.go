package compat

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// run calls eachLine with the program's output. When ctx ends, it interrupts the program and waits for it.
func run(ctx context.Context, input string, eachLine func(string), program ...string) error {
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = patience
	cmd.Stdin = strings.NewReader(input)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		eachLine(lines.Text())
	}
	if err := cmd.Wait(); unlessStopped(err) != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(program, " "), err, &complaints)
	}
	return nil
}

func ignore(string) {}

// script is a program in this folder, which takes the seeds, a step and a topic.
type script struct{ interpreter, file, seeds string }

func (s script) step(ctx context.Context, eachLine func(string), args ...string) error {
	return run(ctx, "", eachLine, append([]string{s.interpreter, s.file, s.seeds}, args...)...)
}

func (s script) create(ctx context.Context, topic string) error {
	return s.step(ctx, ignore, "create", topic)
}

func (s script) produce(ctx context.Context, topic string, count int) error {
	return s.step(ctx, ignore, "produce", topic, fmt.Sprint(count))
}

func (s script) consume(ctx context.Context, topic string, seen func(string)) error {
	return s.step(ctx, seen, "consume", topic)
}

func (s script) inspect(ctx context.Context, topic string) (found string, err error) {
	err = s.step(ctx, func(line string) { found += line }, "inspect", topic)
	return found, err
}

func (s script) remove(ctx context.Context, topic string) error {
	return s.step(ctx, ignore, "remove", topic)
}

// kcat is its seeds. It administers nothing.
type kcat string

func (k kcat) produce(ctx context.Context, topic string, count int) error {
	var input strings.Builder
	for n := range count {
		fmt.Fprintf(&input, "k%d:%d\n", n, n)
	}
	return run(ctx, input.String(), ignore, "kcat", "-b", string(k), "-P", "-t", topic, "-K:", "-H", "from=kafka", "-z", "lz4")
}

func (k kcat) consume(ctx context.Context, topic string, seen func(string)) error {
	return run(ctx, "", seen, "kcat", "-b", string(k), "-u", "-X", "auto.offset.reset=earliest", "-X", "auto.commit.interval.ms=200", "-G", topic, topic)
}
