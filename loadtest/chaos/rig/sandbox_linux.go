package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

const sandboxVariable = "CHAOS_SANDBOX"

// Sandboxed reports whether this process was started by Reenter.
func Sandboxed() bool { return os.Getenv(sandboxVariable) == fmt.Sprint(os.Getppid()) }

// Reenter runs this program again in new mount and network namespaces, and returns its exit status.
func Reenter() (int, error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("the fault harness needs root, for loop devices and network namespaces")
	}
	for _, tool := range []string{"ip", "unshare", "nsenter", "prlimit", "mkfs.ext4"} {
		if _, err := exec.LookPath(tool); err != nil {
			return 0, fmt.Errorf("install iproute2, util-linux and e2fsprogs: %w", err)
		}
	}
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		return 0, fmt.Errorf("the fault harness needs loop devices; use a VM or a privileged container: %w", err)
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), fmt.Sprint(sandboxVariable, "=", os.Getpid()))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
		Pdeathsig:    syscall.SIGKILL,
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the child gets Ctrl-C too, and reports
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("the fault harness needs mount and network namespaces; use a VM or a privileged container: %w", err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

func run(argv ...string) error {
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, output)
	}
	return nil
}
