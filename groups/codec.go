package groups

import (
	"slices"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// codec either writes or reads, so that each format is described once and its two directions cannot drift apart.
type codec struct {
	reading bool
	w       wire.Writer
	r       wire.Reader
	invalid bool
	// newer says that the bytes name something that only a later release knows.
	newer bool
}

func encode(describe func(*codec)) []byte {
	var c codec
	describe(&c)
	return c.w.B
}

// decode fails unless describe takes exactly b. Byte slices in the result alias b.
func decode(b []byte, describe func(*codec)) error {
	c := codec{reading: true, r: wire.Reader{B: b}}
	describe(&c)
	if c.newer {
		return problem.ErrNewerFormat
	}
	if c.invalid {
		return wire.ErrMalformed
	}
	return c.r.Close()
}

// require makes a read fail unless ok.
func (c *codec) require(ok bool) {
	if !ok {
		c.invalid = true
	}
}

func (c *codec) failed() bool { return c.reading && (c.invalid || c.r.Err() != nil) }

func (c *codec) uint(v *uint64) {
	if c.reading {
		*v = c.r.Uint()
	} else {
		c.w.Uint(*v)
	}
}

func (c *codec) signed(v *int64) {
	if c.reading {
		*v = c.r.Int()
	} else {
		c.w.Int(*v)
	}
}

func (c *codec) bool(v *bool) {
	if c.reading {
		n := c.r.Uint()
		c.require(n <= 1)
		*v = n == 1
	} else {
		c.w.Bool(*v)
	}
}

func (c *codec) hash(v *[16]byte) {
	if c.reading {
		copy(v[:], c.r.Raw(len(v)))
	} else {
		c.w.Raw(v[:])
	}
}

// natural is a number that is never negative.
func natural[T ~int | ~int64](c *codec, v *T) {
	if c.reading {
		*v = T(c.r.Uint())
		c.require(*v >= 0)
	} else {
		c.w.Uint(uint64(*v))
	}
}

// text is a length, and then that many bytes.
func text[T ~string](c *codec, v *T) {
	if c.reading {
		*v = T(c.r.Text())
	} else {
		c.w.String(string(*v))
	}
}

// list is a count, and then each item.
func list[T any](c *codec, v *[]T, each func(*codec, *T)) {
	if !c.reading {
		c.w.Len(len(*v))
		for i := range *v {
			each(c, &(*v)[i])
		}
		return
	}
	n := c.r.Len()
	// The count alone must not make a short input allocate much.
	*v = slices.Grow([]T(nil), min(n, 1024))
	for i := 0; i < n && !c.failed(); i++ {
		*v = append(*v, *new(T))
		each(c, &(*v)[i])
	}
}

// pointee describes a pointer that is never nil by what it points to.
func pointee[T any](each func(*codec, *T)) func(*codec, **T) {
	return func(c *codec, v **T) {
		if c.reading {
			*v = new(T)
		}
		each(c, *v)
	}
}

// optional is whether the pointer is set, and then what it points to.
func optional[T any](c *codec, v **T, each func(*codec, *T)) {
	present := *v != nil
	c.bool(&present)
	if present {
		pointee(each)(c, v)
	}
}
