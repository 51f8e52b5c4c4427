//go:build !linux

package scenario

import "os"

func fdatasync(file *os.File) error { return file.Sync() }
