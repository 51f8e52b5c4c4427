package recordjson

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/record"
)

// appendHeaders writes headers, and also header_list if that cannot hold them all.
func appendHeaders(dst []byte, headers []record.Header) []byte {
	if record.FitObject(headers) {
		return appendHeaderObject(dst, headers)
	}
	var lastTexts []record.Header
	for i, h := range headers {
		replaces := func(later record.Header) bool { return bytes.Equal(later.Name, h.Name) && later.IsText() }
		if h.IsText() && !slices.ContainsFunc(headers[i+1:], replaces) {
			lastTexts = append(lastTexts, h)
		}
	}
	if len(lastTexts) > 0 {
		dst = appendHeaderObject(dst, lastTexts)
	}
	return AppendHeaderList(append(dst, `,"header_list":`...), headers)
}

// AppendHeaderList appends the array that header_list holds.
func AppendHeaderList(dst []byte, headers []record.Header) []byte {
	dst = append(dst, '[')
	for i, h := range headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendTextOrBase64(append(dst, '{'), "name", h.Name)
		if !h.Null {
			dst = appendTextOrBase64(append(dst, ','), "value", h.Value)
		}
		dst = append(dst, '}')
	}
	return append(dst, ']')
}

func appendHeaderObject(dst []byte, headers []record.Header) []byte {
	dst = append(dst, `,"headers":{`...)
	for i, h := range headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(dst, h.Name)
		dst = append(dst, ':')
		dst = AppendString(dst, h.Value)
	}
	return append(dst, '}')
}

func appendTextOrBase64(dst []byte, member string, b []byte) []byte {
	dst = append(append(dst, '"'), member...)
	if utf8.Valid(b) {
		return AppendString(append(dst, `":`...), b)
	}
	return appendBase64(append(dst, `_base64":`...), b)
}

// headerObject reads headers.
func (p *Parser) headerObject() ([]record.Header, error) {
	if !p.take('{') {
		return nil, p.wrongType("headers", `an object of strings, such as {"source":"checkout"}`)
	}
	start := len(p.headers)
	for first := true; ; first = false {
		name, err := p.member(first)
		if name == nil || err != nil {
			return slices.Clip(p.headers[start:]), err
		}
		for _, h := range p.headers[start:] {
			if bytes.Equal(h.Name, name) {
				return nil, p.repeated(append([]byte("headers."), name...))
			}
		}
		if p.takeNull() {
			continue
		}
		if p.peek() != '"' {
			return nil, p.wrongType("headers."+printable(name), "a string")
		}
		value, err := p.string("headers")
		if err != nil {
			return nil, err
		}
		if err := p.addHeader(start, record.Header{Name: name, Value: value}); err != nil {
			return nil, err
		}
	}
}

// addHeader adds to the record whose headers begin at start.
func (p *Parser) addHeader(start int, h record.Header) (err error) {
	if len(p.headers)-start == record.MaxHeaders {
		return p.invalid("", "has more than the limit of %d headers", record.MaxHeaders)
	}
	p.headers, err = withRoom(p, p.headers)
	if err != nil {
		return err
	}
	p.headers = append(p.headers, h)
	return nil
}

const headerListForm = `a list such as [{"name":"source","value":"checkout"}]`

// headerList reads header_list.
func (p *Parser) headerList() ([]record.Header, error) {
	if !p.take('[') {
		return nil, p.wrongType("header_list", headerListForm)
	}
	start := len(p.headers)
	for first := true; ; first = false {
		more, err := p.more(first, ']')
		if !more {
			return slices.Clip(p.headers[start:]), err
		}
		h, err := p.listedHeader()
		if err != nil {
			return nil, err
		}
		if err := p.addHeader(start, h); err != nil {
			return nil, err
		}
	}
}

func (p *Parser) listedHeader() (h record.Header, err error) {
	if !p.take('{') {
		return h, p.wrongType("header_list", headerListForm)
	}
	for first := true; ; first = false {
		member, err := p.member(first)
		if err != nil {
			return h, err
		}
		if member == nil {
			break
		}
		if err := p.listedHeaderMember(&h, member); err != nil {
			return h, err
		}
	}
	if h.Name == nil {
		return h, p.invalid("header_list", "has an entry with no name")
	}
	h.Null = h.Value == nil
	return h, nil
}

func (p *Parser) listedHeaderMember(h *record.Header, member []byte) (err error) {
	plainName, inBase64 := bytes.CutSuffix(member, []byte("_base64"))
	var target *[]byte
	switch string(plainName) {
	case "name":
		target = &h.Name
	case "value":
		target = &h.Value
	default:
		return p.unknown(append([]byte("header_list."), member...), "an entry has name, and may have value or value_base64")
	}
	switch {
	case p.takeNull():
	case *target != nil:
		return p.invalid("header_list", "has an entry with more than one %s", plainName)
	case inBase64:
		*target, err = p.base64("header_list." + string(member))
	default:
		*target, err = p.string("header_list." + string(member))
	}
	return err
}
