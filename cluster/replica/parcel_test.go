package replica

import (
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/wire"
)

// Whatever the parser accepts must come through being written and read again.
func FuzzParcel(f *testing.F) {
	var seed wire.Writer
	envelope{7, floorNote, &pb.Message{Type: pb.MsgApp.Enum(), Index: new(uint64(4)),
		Entries: []*pb.Entry{raftEntry(engine.Entry{Term: 2, Membership: true, Data: []byte("x")})}}}.write(&seed)
	f.Add(seed.B)
	f.Fuzz(func(t *testing.T, parcel []byte) {
		messages, err := readParcel(parcel)
		for i := 0; err == nil && i < len(messages); i++ {
			var w wire.Writer
			messages[i].write(&w)
			if again, err := readParcel(w.B); err != nil || len(again) != 1 || !proto.Equal(again[0].Message, messages[i].Message) {
				t.Fatalf("%v came back as %v, %v", messages[i], again, err)
			}
		}
	})
}
