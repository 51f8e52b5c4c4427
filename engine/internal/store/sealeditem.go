package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/dgraph-io/badger/v4/y"
)

// inValueLog is Badger's flag for a table's value that only says where the real one is.
const inValueLog = 1 << 1

var errBadPointer = errors.New("its value is not where its table says")

// sealedItem is a key of a sealed store. It has the methods of Badger's own item that Item needs.
type sealedItem struct {
	files  *sealedFiles
	key    []byte
	stored y.ValueStruct
}

// valuePointer is the place of an entry in a value log. Badger stores its three numbers in the machine's byte order.
type valuePointer struct{ file, length, offset uint32 }

func (i *sealedItem) pointer() valuePointer {
	b := i.stored.Value
	return valuePointer{file: binary.NativeEndian.Uint32(b), length: binary.NativeEndian.Uint32(b[4:]), offset: binary.NativeEndian.Uint32(b[8:])}
}

func (i *sealedItem) Key() []byte { return i.key }

// ValueSize may be a few bytes off.
func (i *sealedItem) ValueSize() int64 {
	if i.stored.Meta&inValueLog == 0 {
		return int64(len(i.stored.Value))
	}
	return int64(i.pointer().length) - logEntryBytes(len(i.key), 0)
}

// Value leaves it to the value's own checksum, which covers the key, to show that it is the right one.
func (i *sealedItem) Value(use func([]byte) error) error {
	if i.stored.Meta&inValueLog == 0 {
		return use(i.stored.Value)
	}
	p := i.pointer()
	log := i.files.valueLogs[p.file]
	from, to := int(p.offset), int(p.offset)+int(p.length)
	if to > len(log) {
		return errBadPointer
	}
	i.files.fetchValue(log, from, to)
	return use(valueOf(log[from:to:to]))
}

// valueOf takes a value log's entry: two flag bytes, the lengths of the key and the value, an expiry,
// the key, the value and a checksum. Like Badger, it panics at a damaged length.
func valueOf(logEntry []byte) []byte {
	lengths := logEntry[2:]
	_, keyLengthBytes := binary.Uvarint(lengths)
	valueBytes, _ := binary.Uvarint(lengths[keyLengthBytes:])
	end := uint64(len(logEntry) - crc32.Size)
	return logEntry[end-valueBytes : end]
}

// logEntryBytes is an entry's size in a value log: two flag bytes, two lengths, an expiry, the key with its version, the value and a checksum.
func logEntryBytes(key, value int) int64 {
	varint := func(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }
	return int64(2 + varint(key+8) + varint(value) + 1 + key + 8 + value + 4)
}
