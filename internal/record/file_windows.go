package record

import "os"

const openInPlace, openFolder = 0, 0

// Bequeath has nothing to do: a new file inherits the rights of its folder.
func Bequeath(*os.File) {}

// Writable cannot tell: only an attempt can.
func Writable(string) error { return nil }
