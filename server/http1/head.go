package http1

import (
	"bytes"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// headEnd returns the length of the head that b begins with, 0 if b holds only
// part of one, or -1 if a line does not end in CRLF.
func headEnd(b []byte) int {
	for at := 0; ; {
		length := bytes.IndexByte(b[at:], '\n')
		if length < 0 {
			return 0
		}
		at += length + 1
		if length == 0 || b[at-2] != '\r' {
			return -1
		}
		if length == 1 {
			return at
		}
	}
}

// parseHead fills in r, whose Header must be empty, and reports whether the request is plain: HTTP/1.1 for a path,
// with one Host, at most one Content-Length, no repeated or folded header, and none that changes how the connection is used.
// values is room for the header's values.
func parseHead(head []byte, r *http.Request, values []string) bool {
	first, fields, _ := bytes.Cut(head, []byte("\r\n"))
	// Names from the path are kept for long, so they must not share memory with a token in the header.
	if !parseRequestLine(string(first), r) {
		return false
	}
	for rest := string(fields); len(rest) > len("\r\n"); {
		end := strings.IndexByte(rest, '\n')
		name, value, found := strings.Cut(rest[:end-1], ":")
		rest = rest[end+1:]
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return false
		}
		name, value = textproto.CanonicalMIMEHeaderKey(name), textproto.TrimString(value)
		repeated := r.Header[name] != nil
		plain := takeField(r, name, value)
		if repeated || !plain {
			return false
		}
		if name != "Host" {
			values = append(values, value)
			r.Header[name] = values[len(values)-1 : len(values) : len(values)]
		}
	}
	return r.Host != ""
}

func parseRequestLine(line string, r *http.Request) bool {
	line, current := strings.CutSuffix(line, " HTTP/1.1")
	r.Method, r.RequestURI, _ = strings.Cut(line, " ")
	switch r.Method {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
	default:
		return false
	}
	if !current || !strings.HasPrefix(r.RequestURI, "/") || strings.Contains(r.RequestURI, " ") {
		return false
	}
	var err error
	r.Proto = "HTTP/1.1"
	r.ProtoMajor, r.ProtoMinor = 1, 1
	r.URL, err = url.ParseRequestURI(r.RequestURI)
	return err == nil
}

// takeField notes what a field says of the request itself, and reports whether that is still plain.
func takeField(r *http.Request, name, value string) bool {
	switch name {
	case "Host":
		first := r.Host == ""
		r.Host = value
		return first && value != "" && httpguts.ValidHostHeader(value)
	case "Content-Length":
		length, err := strconv.ParseUint(value, 10, 63)
		r.ContentLength = int64(length)
		return err == nil
	case "Connection":
		return value == "keep-alive" || value == "Keep-Alive"
	case "Transfer-Encoding", "Trailer", "Expect", "Upgrade", "Pragma":
		return false
	}
	return true
}
