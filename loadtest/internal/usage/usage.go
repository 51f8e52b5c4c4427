// Package usage reads what a process or a directory costs, from the Linux kernel's own accounts.
package usage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// field returns the number after a label at the start of a line, in a file of /proc.
func field(path, label string) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == label {
			return strconv.ParseInt(words[1], 10, 64)
		}
	}
	return 0, fmt.Errorf("%s has no %s", path, label)
}

// Stolen returns for how long, in all, the host has kept this machine's processors waiting, or 0 if that is not known.
func Stolen() time.Duration {
	const stealField, tick = 8, 10 * time.Millisecond
	text, _ := os.ReadFile("/proc/stat")
	words := strings.Fields(string(text))
	if len(words) <= stealField {
		return 0
	}
	ticks, _ := strconv.ParseInt(words[stealField], 10, 64)
	return time.Duration(ticks) * tick
}

func statusBytes(pid int, label string) (int64, error) {
	kib, err := field(fmt.Sprintf("/proc/%d/status", pid), label)
	return kib << 10, err
}

// ResidentBytes counts mapped files too, such as the binary itself.
func ResidentBytes(pid int) (int64, error) { return statusBytes(pid, "VmRSS:") }

// AnonymousBytes is the resident memory that the kernel cannot take back.
func AnonymousBytes(pid int) (int64, error) { return statusBytes(pid, "RssAnon:") }

// CPU is the time that all threads of a process have run, in ticks of 10 ms.
func CPU(pid int) (time.Duration, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The command's name may hold spaces, so fields are counted from the bracket that closes it.
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	var user, system time.Duration
	if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
		return 0, err
	}
	return (user + system) * 10 * time.Millisecond, nil
}

// OwnCPU is the time that this process has run.
func OwnCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // It fails only on a bad argument.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// WrittenBytes is what a process has sent, or caused to be sent, to storage. It counts writes through mappings.
func WrittenBytes(pid int) (int64, error) {
	return field(fmt.Sprintf("/proc/%d/io", pid), "write_bytes:")
}

// ReadBytes is what a process has had read from storage, because the page cache did not hold it.
func ReadBytes(pid int) (int64, error) { return field(fmt.Sprintf("/proc/%d/io", pid), "read_bytes:") }

// DeviceWrittenBytes flushes, then returns what has been written by anyone to the block device that holds dir. It
// includes the file system's journal.
func DeviceWrittenBytes(dir string) (int64, error) {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return 0, err
	}
	syscall.Sync()
	device := uint64(stat.Dev) //nolint:unconvert // Its type differs between platforms.
	text, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(device), unix.Minor(device)))
	if err != nil {
		return 0, fmt.Errorf("%s must be on a block device: %w", dir, err)
	}
	sectors, err := strconv.ParseInt(strings.Fields(string(text))[6], 10, 64)
	return sectors * 512, err
}

// AllocatedBytes sums the blocks of the files under dir, but for one named ballast. File sizes would mislead, since
// Badger's files are sparse. Files may come and go meanwhile.
func AllocatedBytes(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && entry.Name() != "ballast" {
			err = unix.Lstat(path, &stat)
			total += stat.Blocks * 512
		}
		if errors.Is(err, fs.ErrNotExist) && path != dir {
			return nil
		}
		return err
	})
	return total, err
}

// FreeBytes is the room left on the file system that holds dir.
func FreeBytes(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}

// Peak samples a gauge until ctx ends or stop is called, which gives the highest reading. Failed readings
// are passed over, since the process may have ended, but it is an error if none succeeded.
func Peak(ctx context.Context, every time.Duration, gauge func() (int64, error)) (stop func() (int64, error)) {
	var peak int64
	failure := errors.New("no reading")
	ctx, quit := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			if n, err := gauge(); err == nil {
				peak, failure = max(peak, n), nil
			} else if failure != nil {
				failure = err
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(every):
			}
		}
	}()
	return func() (int64, error) {
		quit()
		<-done
		return peak, failure
	}
}
