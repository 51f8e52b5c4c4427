//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasReader asks for POLLOUT, without which macOS reports nothing. That is nearly always ready, so it cannot wait.
func hasReader(pipe *os.File) bool {
	ready := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(ready, 0)
	return err != nil || ready[0].Revents&(unix.POLLERR|unix.POLLHUP) == 0
}
