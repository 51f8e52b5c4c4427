//go:build !linux

package brockproc

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
