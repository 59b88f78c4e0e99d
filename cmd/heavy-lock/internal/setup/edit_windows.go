package setup

import (
	"io/fs"
	"os"
)

// standIn has nothing to do: a draft gets its permissions from the folder, as the old file did.
func standIn(*os.File, fs.FileInfo) error { return nil }
