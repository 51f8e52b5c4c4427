//go:build !linux

package usage

import "errors"

// Evict needs Linux.
func Evict(string) error { return errors.ErrUnsupported }
