package store

import (
	"fmt"
	"runtime/debug"

	"github.com/brocklog/brock/engine/internal/fault"
)

// Badger panics at damaged lengths, and a mapped file that was cut short or cannot be read is
// a memory fault. Both are damage. Any other panic of our own code is a bug, and must not pass for damage.

// catchDamage is deferred around Badger's code, and turns its panics into errors.
func catchDamage(err *error) {
	switch p := recover().(type) {
	case nil:
	case callbackPanic:
		panic(p)
	default:
		*err = fault.Corrupt("unreadable store (%.100v)", p)
	}
}

// catchingDamage runs code that reads mapped files.
func catchingDamage(read func() error) (err error) {
	before := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(before)
	defer catchDamage(&err)
	return read()
}

// callbackPanic is a panic of our own code inside a read.
type callbackPanic struct{ value any }

func (p callbackPanic) Error() string { return fmt.Sprint(p.value) }

// memoryFault is what the runtime panics with under debug.SetPanicOnFault.
type memoryFault interface{ Addr() uintptr }

// tagCallbackPanic is deferred around our own code, so that catchDamage lets its panics through.
// A memory fault there is still damage, because the value is mapped from its file.
func tagCallbackPanic() {
	switch p := recover().(type) {
	case nil:
	case callbackPanic, memoryFault:
		panic(p)
	default:
		panic(callbackPanic{p})
	}
}
