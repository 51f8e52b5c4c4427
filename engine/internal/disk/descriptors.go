package disk

import (
	"math"

	"golang.org/x/sys/unix"
)

// DescriptorsFree reports whether the process can open that many more files. It takes none
// itself, which could starve another goroutine. The kernel gives out the lowest free number,
// so the search starts at the limit, where it nearly always ends at once.
func DescriptorsFree(count int) bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	if err != nil || limit.Cur > math.MaxInt32 {
		return true
	}
	var buffer [256]unix.PollFd
	width := min(count, len(buffer))
	for next := int(limit.Cur); count > 0 && next > 0; width = len(buffer) {
		probes := buffer[:min(width, next)]
		for i := range probes {
			next--
			probes[i] = unix.PollFd{Fd: int32(next)}
		}
		if _, err := unix.Poll(probes, 0); err != nil {
			return true // nothing is known, so the open itself must tell
		}
		for _, probe := range probes {
			if probe.Revents&unix.POLLNVAL != 0 {
				count--
			}
		}
	}
	return count <= 0
}
