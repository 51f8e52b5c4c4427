package entry

import "sync"

// maxKeptRoomBytes keeps the room for a rare large record out of the pool.
const maxKeptRoomBytes = 256 << 10

var rooms = sync.Pool{New: func() any { return new([]byte) }}

// BorrowRoom returns scratch space for EachPart.
func BorrowRoom() *[]byte { return rooms.Get().(*[]byte) }

// ReturnRoom ends the use of what BorrowRoom gave.
func ReturnRoom(room *[]byte) {
	if cap(*room) <= maxKeptRoomBytes {
		rooms.Put(room)
	}
}
