package record

import (
	"bytes"
	"io"
	"os"
)

// A Cache reads one file again and again, and parses it only when its bytes
// have changed. Its zero value is ready.
type Cache struct {
	last, next bytes.Buffer
	holder     *Holder
}

// Holder returns what an open file says, or nil. It returns the same pointer
// for as long as the file is the same.
func (c *Cache) Holder(file *os.File) (*Holder, error) {
	c.next.Reset()
	if _, err := c.next.ReadFrom(io.LimitReader(file, MaxSize)); err != nil {
		return nil, err
	}
	if !bytes.Equal(c.next.Bytes(), c.last.Bytes()) {
		c.last, c.next = c.next, c.last
		c.holder = Decode(c.last.Bytes())
	}
	return c.holder, nil
}

// Read is [Cache.Holder] for a path.
func (c *Cache) Read(path string) (*Holder, error) {
	file, err := Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return c.Holder(file)
}
