package filelock

import (
	"errors"
	"os"
)

// On Windows rule 5 stops every run before it needs a lock.

func try(*os.File) error     { return errors.ErrUnsupported }
func show(*os.File)          {}
func unlock(*os.File)        {}
func shown(*os.File) Showing { return Unknown }
