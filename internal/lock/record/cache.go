package record

import (
	"bytes"
	"io"
	"os"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Cache reads one record again and again, and parses it only when its bytes
// have changed. That keeps a waiter's polls cheap. Its zero value is ready, and
// it is for one goroutine at a time.
type Cache struct {
	parsed  bytes.Buffer // the bytes that holder came from
	scratch bytes.Buffer // the latest read
	holder  *Holder
}

// Holder returns the record in an open file, or nil if it has none. It returns
// the same pointer while the bytes are the same, so the caller must not change it.
func (c *Cache) Holder(file *os.File) (*Holder, error) {
	c.scratch.Reset()
	if _, err := c.scratch.ReadFrom(io.LimitReader(file, safefile.MaxSize)); err != nil {
		return nil, err
	}
	if !bytes.Equal(c.scratch.Bytes(), c.parsed.Bytes()) {
		c.parsed, c.scratch = c.scratch, c.parsed
		c.holder = Decode(c.parsed.Bytes())
	}
	return c.holder, nil
}

// Read is [Cache.Holder] for a path.
func (c *Cache) Read(path string) (*Holder, error) {
	file, err := safefile.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return c.Holder(file)
}

// ReadHolder reads a record once. A file that has none gives nil and no error.
func ReadHolder(path string) (*Holder, error) { return new(Cache).Read(path) }
