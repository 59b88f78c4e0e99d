package filelock

import (
	"errors"
	"os"
)

// On Windows rule 5 stops every run before it needs a lock.

func try(*os.File, bool) error { return errors.ErrUnsupported }
func show(*os.File, bool)      {}
func unlock(*os.File)          {}
func shown(*os.File) Showing   { return Unknown }
