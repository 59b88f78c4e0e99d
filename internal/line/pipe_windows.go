package line

import (
	"errors"
	"os"
)

// On Windows rule 5 stops every run before it needs a line.

const openInPlace = 0

func monotonicNanos() int64             { return 0 }
func makePipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }

type cord int

func openBell(string) (cord, error) { return 0, errNotATicket }
func (cord) ring(Bell)              {}
func (cord) close()                 {}
