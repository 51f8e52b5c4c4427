package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/loadtest/internal/usage"
)

const (
	diskBytes = 8 << 30 // sparse: only what is written takes memory

	ext4Shutdown   = 0x8004587d // EXT4_IOC_SHUTDOWN
	ext4NoLogFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// Disk is an ext4 file system on a loop device whose image is in memory.
type Disk struct {
	Dir         string
	image, loop *os.File
	broken      bool
}

func newDisk(dir string) (*Disk, error) {
	d := &Disk{Dir: dir}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if err := d.attach(nil); err != nil {
		return nil, err
	}
	if err := run("mkfs.ext4", "-q", "-m0", "-b4096", "-N8192", "-Jsize=16", d.loop.Name()); err != nil {
		return nil, err
	}
	return d, d.mount()
}

// attach makes a new image, a copy of from unless that is nil, and a device for it. The device goes
// when its last user does, even if the harness is killed.
func (d *Disk) attach(from *os.File) error {
	fd, err := unix.MemfdCreate("disk", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return fmt.Errorf("make a disk image: %w", err)
	}
	d.image = os.NewFile(uintptr(fd), "disk")
	if err := d.image.Truncate(diskBytes); err != nil {
		return err
	}
	if from != nil {
		if err := copySparse(d.image, from); err != nil {
			return err
		}
	}
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return err
	}
	defer control.Close()
	return whileBusy(func() error {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return fmt.Errorf("find a free loop device: %w", err)
		}
		if d.loop, err = os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0); err != nil {
			return err
		}
		config := unix.LoopConfig{Fd: uint32(fd), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
		if err := unix.IoctlLoopConfigure(int(d.loop.Fd()), &config); err != nil {
			return errors.Join(fmt.Errorf("attach %s: %w", d.loop.Name(), err), d.loop.Close())
		}
		return nil
	})
}

type extent struct{ start, end int64 }

// extents lists the parts of a sparse file that hold data.
func extents(f *os.File) []extent {
	var found []extent
	for end := int64(0); ; {
		start, err := f.Seek(end, unix.SEEK_DATA)
		if err != nil {
			return found
		}
		if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil {
			return found
		}
		found = append(found, extent{start, end})
	}
}

func copySparse(to, from *os.File) error {
	for _, e := range extents(from) {
		if _, err := io.Copy(io.NewOffsetWriter(to, e.start), io.NewSectionReader(from, e.start, e.end-e.start)); err != nil {
			return fmt.Errorf("copy a disk image: %w", err)
		}
	}
	return nil
}

func whileBusy(try func() error) error {
	err := try()
	for attempt := 0; errors.Is(err, unix.EBUSY) && attempt < 200; attempt++ {
		time.Sleep(25 * time.Millisecond)
		err = try()
	}
	return err
}

func (d *Disk) mount() error {
	err := whileBusy(func() error {
		return unix.Mount(d.loop.Name(), d.Dir, "ext4", unix.MS_NOATIME, "errors=remount-ro,noinit_itable")
	})
	return os.NewSyscallError("mount "+d.Dir, err)
}

func (d *Disk) unmount() error {
	return os.NewSyscallError("unmount "+d.Dir, whileBusy(func() error { return unix.Unmount(d.Dir, 0) }))
}

// CutPower stops the file system at once, flushing neither its data nor its journal. After Remount it
// holds only what had reached the device.
func (d *Disk) CutPower() error {
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return os.NewSyscallError("shut down "+d.Dir, unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, ext4NoLogFlush))
}

// Break makes the device fail every write, and so every sync, until Remount.
func (d *Disk) Break() error {
	d.broken = true
	_, err := unix.FcntlInt(d.image.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE)
	return os.NewSyscallError("seal the disk image", err)
}

// Remount is a reboot: the page cache is forgotten and the journal replayed.
func (d *Disk) Remount() error {
	if err := d.unmount(); err != nil {
		return err
	}
	if d.broken { // a seal cannot be lifted
		d.broken = false
		image, loop := d.image, d.loop
		if err := errors.Join(d.attach(image), loop.Close(), image.Close()); err != nil {
			return err
		}
	}
	return d.mount()
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes all but about leaveBytes of the free space, until Free.
func (d *Disk) Fill(leaveBytes int64) error {
	f, err := os.OpenFile(d.filler(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	free, err := usage.FreeBytes(d.Dir)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if size := free - leaveBytes; size > 0 {
		err = unix.Fallocate(int(f.Fd()), 0, info.Size(), size)
	}
	if errors.Is(err, unix.ENOSPC) {
		return nil
	}
	return os.NewSyscallError("fill "+d.Dir, err)
}

// Free undoes Fill.
func (d *Disk) Free() error { return os.Remove(d.filler()) }

func (d *Disk) close() error {
	return errors.Join(d.unmount(), d.loop.Close(), d.image.Close(), os.Remove(d.Dir))
}
