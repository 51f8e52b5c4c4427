//go:build !linux

package engine

import "os"

func adviseRandom(string) {}

func allocate(f *os.File, size int64) error { return fill(f, size) }
