package store

import (
	"reflect"
	"unsafe"

	"github.com/dgraph-io/badger/v4"
)

// valueSyncSwitch returns the flag that makes Badger sync its value log after a
// transaction, or nil if it is off or this Badger keeps it elsewhere. Badger syncs
// that log even if the transaction put nothing there, which flushes the disk's
// cache for nothing: a third of a small commit's time. It has no option for this.
func valueSyncSwitch(db *badger.DB) *bool {
	field := reflect.ValueOf(db).Elem()
	for _, name := range []string{"vlog", "opt", "SyncWrites"} {
		if field.Kind() != reflect.Struct {
			return nil
		}
		field = field.FieldByName(name)
	}
	if field.Kind() != reflect.Bool || !field.Bool() {
		return nil
	}
	return (*bool)(unsafe.Pointer(field.UnsafeAddr()))
}
