package hold

import (
	"path/filepath"
	"regexp"
	"strings"
)

// cachedBinary matches the hash by which Mage names a compiled magefile.
var cachedBinary = regexp.MustCompile(`^[0-9a-f]{40,}(\.exe)?$`)

// commandLine returns what the user typed, such as "mage build test".
func commandLine(args []string) string {
	name := cachedBinary.ReplaceAllString(filepath.Base(args[0]), "mage")
	return strings.Join(append([]string{name}, args[1:]...), " ")
}
