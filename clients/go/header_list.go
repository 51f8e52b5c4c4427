package brock

import (
	"github.com/brocklog/brock/clients/go/internal/api"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// ListedHeader is a header as Kafka has them: names may repeat, and both parts may be any bytes. A nil Value is null.
type ListedHeader struct{ Name, Value []byte }

func appendHeaderList(b []byte, list []ListedHeader) []byte {
	if len(list) == 0 {
		return b
	}
	headers := make([]record.Header, len(list))
	for i, h := range list {
		headers[i] = record.Header{Name: h.Name, Value: h.Value, Null: h.Value == nil}
	}
	return recordjson.AppendHeaderList(append(b, `,"header_list":`...), headers)
}

func headerListOf(sent []api.ListedHeader) (list []ListedHeader) {
	for _, h := range sent {
		list = append(list, ListedHeader{Name: textOrBytes(h.Name, h.NameBase64), Value: textOrBytes(h.Value, h.ValueBase64)})
	}
	return list
}

// textOrBytes is nil only if both are.
func textOrBytes(text *string, bytes []byte) []byte {
	if text != nil {
		return append([]byte{}, *text...)
	}
	return bytes
}
