// Command write puts the man page and the completions into the folder that its
// argument names.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/manual"
)

func main() {
	for name, content := range manual.Files() {
		path := filepath.Join(os.Args[1], name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
