package record

import "errors"

const openInPlace, openFolder = 0, 0

// MakeSharedFolder is never reached: on Windows rule 5 stops every run.
func MakeSharedFolder(string) error { return errors.ErrUnsupported }
