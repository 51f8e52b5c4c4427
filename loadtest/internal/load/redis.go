package load

import (
	"fmt"
)

// Redis speaks RESP2 on one connection.
type Redis struct{ *Conn }

// Command appends one encoded command to b. Several in one buffer make a pipeline.
func Command(b []byte, words ...string) []byte {
	b = fmt.Appendf(b, "*%d\r\n", len(words))
	for _, word := range words {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(word), word)
	}
	return b
}

// Do sends one command and reads its reply as Reply does.
func (r Redis) Do(visit func([]byte), words ...string) (int64, error) {
	if err := r.Send(Command(nil, words...)); err != nil {
		return 0, err
	}
	return r.Reply(visit)
}

// Reply reads one reply, and returns its value if it is an integer. visit, unless nil, sees every bulk string in it,
// in order, and must not keep it.
func (r Redis) Reply(visit func([]byte)) (integer int64, err error) {
	for left := int64(1); left > 0; left-- {
		line, err := r.line()
		if err != nil {
			return 0, err
		}
		switch {
		case len(line) < 2 || line[0] == '-':
			return 0, fmt.Errorf("redis answered %q", line)
		case line[1] == '-': // a null
		case line[0] == '*':
			left += digits(line[1:])
		case line[0] == ':':
			integer = digits(line[1:])
		case line[0] == '$':
			bulk, err := r.payload(int(digits(line[1:])))
			if err != nil {
				return 0, err
			}
			if visit != nil {
				visit(bulk)
			}
		}
	}
	return integer, nil
}
