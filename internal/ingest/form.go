package ingest

import (
	"bytes"
	"io"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/text/transform"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
)

// formSource gives an application/x-www-form-urlencoded body as one object of strings.
type formSource struct {
	jsonValue
	src      io.Reader
	warnings *warnings
}

func (s *formSource) next() (value []byte, line int, err error) {
	if s.value != nil {
		return nil, 0, io.EOF
	}
	body, err := readWhole(s.src, Form)
	if err != nil {
		return nil, 0, err
	}
	if err := refuseBinary(&text{opts: s.opts, buf: body, err: io.EOF}); err != nil {
		return nil, 0, err
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, utf8BOM))
	if len(body) == 0 {
		return nil, 0, io.EOF
	}
	s.value, err = parseForm(body, s.opts, s.warnings)
	return s.value, 1, err
}

// parseForm returns a form as a JSON object. url.ParseQuery will not do: it loses the fields' order.
func parseForm(body []byte, o *Options, w *warnings) ([]byte, error) {
	switch {
	case bytes.HasPrefix(body, []byte("{")), bytes.HasPrefix(body, []byte("[")):
		return nil, problem.Invalid("the data looks like JSON, not a form; pass %s", o.set("format", "json"))
	case bytes.ContainsAny(body, "\r\n"), !bytes.Contains(body, []byte("=")):
		return nil, problem.Invalid("the data is not a form, which is one line such as a=1&b=two+words; pass another %s", o.name("format"))
	case bytes.Count(body, []byte("&")) >= maxColumns:
		return nil, problem.Invalid("the form has over %d fields; send fewer", maxColumns)
	}
	charset, err := canonicalCharset(o)
	if err != nil {
		return nil, err
	}
	checker := &text{opts: o, warnings: w, charset: charset}
	uses := map[string]int{}
	object := []byte{'{'}
	for pair := range strings.SplitSeq(string(body), "&") {
		if pair == "" {
			continue
		}
		escapedName, escapedValue, _ := strings.Cut(pair, "=")
		name, err := unescapeFormText(escapedName, checker)
		if err != nil {
			return nil, err
		}
		value, err := unescapeFormText(escapedValue, checker)
		if err != nil {
			return nil, err
		}
		member := name
		for uses[member] > 0 {
			uses[name]++
			member = name + "_" + strconv.Itoa(uses[name])
		}
		uses[member] = 1
		if member != name {
			w.add(1, "a field that repeats a name is stored as NAME_2, NAME_3 and so on")
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(recordjson.AppendString(object, []byte(member)), ':')
		object = recordjson.AppendString(object, []byte(value))
	}
	return append(object, '}'), nil
}

// unescapeFormText applies the charset after the escapes, which stand for bytes.
func unescapeFormText(escaped string, checker *text) (string, error) {
	unescaped, err := url.QueryUnescape(escaped)
	if err != nil {
		return "", problem.Invalid("the form is malformed (%v); write %% as %%25", err)
	}
	data := []byte(unescaped)
	if checker.charset != "" {
		data, _, _ = transform.Bytes(newDecoder(checker.charset), data) // Bad input becomes undecodable, not an error.
	}
	if !isASCII(data) {
		data, err = checker.checkText(data, func(int) int { return 1 })
	}
	return string(data), err
}
