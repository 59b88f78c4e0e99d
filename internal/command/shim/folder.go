package shim

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	self         = "heavy-lock"
	manifestName = ".heavy-lock-shims.json"
)

// A manifest is the file of rules in a folder of shims.
type manifest struct {
	Rules []Rule `json:"rules"`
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
	odd := func(r Rule) bool { parsed, _ := ParseRule(r.String()); return len(r) == 0 || !slices.Equal(r, parsed) }
	if json.Unmarshal(data, &m) != nil || len(m.Builds) == 0 || slices.ContainsFunc(m.Rules, odd) {
		return manifest{}, fmt.Errorf("%s is damaged; delete its folder, and run heavy-lock --shim again", path)
	}
	return m, nil
}

func (m manifest) rulesFor(program string) []Rule {
	return slices.DeleteFunc(slices.Clone(m.Rules), func(r Rule) bool { return !sameName(r[0], program) })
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

// Usual returns the usual rules for the programs that are installed.
func Usual() (rules []Rule) {
	for _, typed := range usual {
		if rule := Rule(strings.Fields(typed)); Installed(rule[0]) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Install makes rules the folder's only ones. It changes nothing if a file that
// it did not write is in the way.
func Install(folder string, rules []Rule) error {
	if strings.ContainsRune(folder, filepath.ListSeparator) {
		return fmt.Errorf("%s cannot go on PATH, since it has a %q", folder, filepath.ListSeparator)
	}
	old, err := readManifest(folder)
	if err != nil {
		return err
	}
	shims := map[string]bool{}
	for _, rule := range rules {
		path := filepath.Join(folder, rule[0]+extension)
		if _, err := os.Lstat(path); !shims[path] && err == nil && !old.wrote(path) {
			return fmt.Errorf("%s is not a shim of ours, so nothing was changed; choose an empty folder", path)
		}
		shims[path] = true
	}
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	updated := manifest{rules, slices.Compact(slices.Sorted(slices.Values(append(old.Builds, digest(program)))))}
	data, _ := json.Marshal(updated)

	// In this order, a shim that is run meanwhile always finds its rules.
	err = safefile.MakeFolders(folder, 0o777)
	for _, rule := range old.Rules {
		if path := filepath.Join(folder, rule[0]+extension); err == nil && !shims[path] && old.wrote(path) {
			err = os.Remove(path)
		}
	}
	if err == nil {
		err = replace(filepath.Join(folder, manifestName), append(data, '\n'), 0o644)
	}
	for path := range shims {
		if err == nil {
			err = replace(path, program, 0o755)
		}
	}
	return err
}

// replace puts a whole new file at path, and disturbs no run of the old one.
func replace(path string, data []byte, mode fs.FileMode) error {
	draft := filepath.Join(filepath.Dir(path), "."+uuid.NewString())
	defer func() { _ = os.Remove(draft) }()
	if err := cmp.Or(safefile.Save(draft, data), os.Chmod(draft, mode)); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
