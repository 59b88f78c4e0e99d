package shim

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

const (
	manifestName = ".heavy-lock-shims.json"
	lockName     = ".heavy-lock-shims.lock" // exists only while the folder is being changed
)

// A manifest is the file of rules in a folder of shims.
type manifest struct {
	Contents
	// Builds has the SHA-256 of each program that was ever copied here. Only a
	// file with one of these is ours to replace.
	Builds []string `json:"builds"`
	// Source is where the shims were last copied from. It is zero if that file would not last.
	Source source `json:"source"`
}

// readManifest returns an empty manifest for a folder that has none.
func readManifest(folder string) (m manifest, err error) {
	path := filepath.Join(folder, manifestName)
	data, err := safefile.Read(path)
	if err != nil {
		return m, safefile.UnlessMissing(err)
	}
	err = json.Unmarshal(data, &m)
	if err != nil || len(m.Builds) == 0 || slices.ContainsFunc(m.Rules, malformed) || slices.ContainsFunc(m.Usual, isNoName) {
		return manifest{}, text.WithFix(errors.New(path+" is damaged"), "delete its folder, and run heavy-lock --setup or --shim again")
	}
	return m, nil
}

func (m manifest) encode() []byte {
	data, _ := json.Marshal(m)
	return append(data, '\n')
}

// malformed reports whether a stored rule is one that nobody could have typed.
func malformed(r rule.Rule) bool {
	parsed, err := rule.Parse(r.String())
	return err != nil || !slices.Equal(r, parsed)
}

func isNoName(program string) bool { return malformed(rule.Rule{program}) }

// programAt returns the program whose shim a path in the folder names, or "". On a disk that
// ignores case, as a Mac's does, NPM is the shim for npm.
func (m manifest) programAt(path string) string {
	name := rule.ProgramOf(path)
	programs := m.Programs()
	if i := slices.IndexFunc(programs, func(program string) bool { return rule.SameProgram(program, name) }); i >= 0 {
		return programs[i]
	}
	for _, program := range programs {
		if strings.EqualFold(program, name) && sameFile(path, Path(filepath.Dir(path), program)) {
			return program
		}
	}
	return ""
}

// wrote reports whether the file at path is a shim that was copied here.
func (m manifest) wrote(path string, digests *digests) bool {
	return slices.Contains(m.Builds, digests.of(path))
}

// digests remembers the files that it has read, since a folder's shims are links to one.
type digests struct {
	files []fs.FileInfo
	sums  []string
}

// of returns the digest of a regular file, or "" for anything else.
func (d *digests) of(path string) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if i := slices.IndexFunc(d.files, func(known fs.FileInfo) bool { return os.SameFile(known, info) }); i >= 0 {
		return d.sums[i]
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	sum := digest(data)
	d.files = append(d.files, info)
	d.sums = append(d.sums, sum)
	return sum
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
