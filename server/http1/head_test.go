package http1

import (
	"bufio"
	"bytes"
	"net/http"
	"reflect"
	"testing"
)

var heads = map[string]bool{
	"GET / HTTP/1.1\r\nHost: a\r\n\r\n": true,
	"POST /v1/a%2Fb?x=%20&y HTTP/1.1\r\nhost:a:1\r\ncontent-length:  007\t\r\nX-Empty:\r\nConnection: keep-alive\r\n\r\n": true,
	"DELETE //a HTTP/1.1\r\nHost: [::1]\r\nX: caf\xc3\xa9: \xff\r\n\r\n":                                                  true,

	"GET / HTTP/1.0\r\nHost: a\r\n\r\n":                                                       false,
	"HEAD / HTTP/1.1\r\nHost: a\r\n\r\n":                                                      false,
	"PRI * HTTP/2.0\r\n\r\n":                                                                  false,
	"GET http://b/ HTTP/1.1\r\nHost: a\r\n\r\n":                                               false,
	"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n":                                                    false,
	"GET /%zz HTTP/1.1\r\nHost: a\r\n\r\n":                                                    false,
	"GET /a\rb HTTP/1.1\r\nHost: a\r\n\r\n":                                                   false,
	"\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n":                                                   false,
	"GET / HTTP/1.1\r\n\r\n":                                                                  false,
	"GET / HTTP/1.1\nHost: a\n\n":                                                             false,
	"GET / HTTP/1.1\r\nHost: a\nX: b\r\n\r\n":                                                 false,
	"GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n":                                            false,
	"GET / HTTP/1.1\r\nHost:\r\nHost: b\r\n\r\n":                                              false,
	"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n":                                                     false,
	"GET / HTTP/1.1\r\nHost: a\r\nX: b\r\n c: d\r\n\r\n":                                      false,
	"GET / HTTP/1.1\r\nHost: a\r\nX: b\rY: c\r\n\r\n":                                         false,
	"GET / HTTP/1.1\r\nHost: a\r\nX: b\r\nx: c\r\n\r\n":                                       false,
	"GET / HTTP/1.1\r\nHost: a\r\n: b\r\n\r\n":                                                false,
	"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n":                                  false,
	"GET / HTTP/1.1\r\nHost: a\r\nPragma: no-cache\r\n\r\n":                                   false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length : 1\r\n\r\n":                                false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: +1\r\n\r\n":                                false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1, 1\r\n\r\n":                              false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9223372036854775808\r\n\r\n":               false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n":            false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\ntransfer-encoding: chunked\r\n\r\n":   false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\n":         false,
	"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nTransfer-Encoding\t: chunked\r\n\r\n": false,
}

// takenAsNetHTTPDoes reports whether the head is plain, and fails if it is and net/http reads it another way.
func takenAsNetHTTPDoes(t *testing.T, input []byte) bool {
	end, got := headEnd(input), &http.Request{Header: http.Header{}}
	if end <= 0 || !parseHead(input[:end], got, nil) {
		return false
	}
	source := bytes.NewReader(input)
	in := bufio.NewReader(source)
	want, err := http.ReadRequest(in)
	if err != nil {
		t.Fatalf("took %q, which net/http refuses: %v", input, err)
	}
	if left := in.Buffered() + source.Len(); left != len(input)-end {
		t.Fatalf("the head of %q ends at %d, but for net/http at %d", input, end, len(input)-left)
	}
	if want.Body = nil; !reflect.DeepEqual(got, want) {
		t.Fatalf("%q:\n got %+v\nwant %+v", input, got, want)
	}
	return true
}

func TestOnlyPlainHeadsAreTaken(t *testing.T) {
	for head, want := range heads {
		if got := takenAsNetHTTPDoes(t, []byte(head+"rest")); got != want {
			t.Errorf("%q: plain = %v, want %v", head, got, want)
		}
	}
}

func FuzzHead(f *testing.F) {
	for head := range heads {
		f.Add([]byte(head))
	}
	f.Fuzz(func(t *testing.T, input []byte) { takenAsNetHTTPDoes(t, input) })
}
