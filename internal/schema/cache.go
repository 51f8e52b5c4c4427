package schema

import "sync"

// shared is the process's cache. A schema's meaning depends on its text alone, so nothing in it is ever stale.
var shared = cache{maxBytes: 64 << 20}

// cache holds compiled schemas by their text. When it is full, it drops some at random. It is safe for concurrent use.
type cache struct {
	maxBytes int

	mu      sync.Mutex
	entries map[string]*entry
	bytes   int
}

type entry struct {
	// compile runs once, however many requests wait for it.
	compile func() (*Schema, error)
	// bytes is 0 until it has been compiled. The cache's lock guards it.
	bytes int
}

func (c *cache) get(text string) (*Schema, error) {
	c.mu.Lock()
	e := c.entries[text]
	if e == nil {
		e = c.add(text)
	}
	c.mu.Unlock()
	return e.compile()
}

// add needs the lock.
func (c *cache) add(text string) *entry {
	e := &entry{}
	e.compile = sync.OnceValues(func() (*Schema, error) {
		compiled, err := compile(text)
		bytes := len(text)
		if err == nil {
			bytes = compiled.memoryBytes
		}
		c.count(e, bytes)
		return compiled, err
	})
	if c.entries == nil {
		c.entries = map[string]*entry{}
	}
	c.entries[text] = e
	return e
}

// count makes room for an entry that has just been compiled.
func (c *cache) count(compiled *entry, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for text, e := range c.entries {
		if c.bytes+bytes <= c.maxBytes {
			break
		}
		if e.bytes > 0 {
			c.bytes -= e.bytes
			delete(c.entries, text)
		}
	}
	compiled.bytes = bytes
	c.bytes += bytes
}
