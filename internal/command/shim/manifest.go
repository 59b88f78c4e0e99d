package shim

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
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
	Rules []rule.Rule `json:"rules"`
	// Builds has the SHA-256 of each program that was ever copied here. Only a
	// file with one of these is ours to replace.
	Builds []string `json:"builds"`
}

// readManifest returns an empty manifest for a folder that has none.
func readManifest(folder string) (m manifest, err error) {
	path := filepath.Join(folder, manifestName)
	data, err := safefile.Read(path)
	if err != nil {
		return m, safefile.UnlessMissing(err)
	}
	err = json.Unmarshal(data, &m)
	if err != nil || len(m.Builds) == 0 || slices.ContainsFunc(m.Rules, malformed) {
		return manifest{}, text.WithFix(errors.New(path+" is damaged"), "delete its folder, and run heavy-lock --shim again")
	}
	return m, nil
}

// malformed reports whether a stored rule is one that nobody could have typed.
func malformed(r rule.Rule) bool {
	parsed, err := rule.Parse(r.String())
	return err != nil || !slices.Equal(r, parsed)
}

func (m manifest) rulesFor(program string) (rules []rule.Rule) {
	for _, r := range m.Rules {
		if rule.SameProgram(r.Program(), program) {
			rules = append(rules, r)
		}
	}
	return rules
}

// programAt returns the program that a path in the folder names. On a disk that ignores
// case, as a Mac's does, NPM is the shim for npm.
func (m manifest) programAt(path string) string {
	name := rule.ProgramOf(path)
	if len(m.rulesFor(name)) > 0 {
		return name
	}
	for _, r := range m.Rules {
		if strings.EqualFold(r.Program(), name) && sameFile(path, Path(filepath.Dir(path), r.Program())) {
			return r.Program()
		}
	}
	return name
}

// wrote reports whether the file at path is a shim that was copied here.
func (m manifest) wrote(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && slices.Contains(m.Builds, digest(data))
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
