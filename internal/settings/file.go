package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/text"
)

// fileLimit is far more than any settings file needs. It keeps a run quick, since the TOML
// library goes through the whole file again for each key that it does not know.
const fileLimit = 16 << 10

// readFile finds the settings file, and applies what it says.
func (p *Policy) readFile(getenv func(string) string) error {
	named := getenv(EnvConfig)
	if err := Unexpanded(named); err != nil {
		return &BadValue{Name: EnvConfig, Err: fmt.Errorf("takes a file: %w", err)}
	}
	p.File = cmp.Or(named, defaultPath(getenv, "XDG_CONFIG_HOME", ".config", "heavy-lock/config.toml"))
	if p.File == "" || p.File == os.DevNull {
		return nil
	}

	data, err := readLimited(p.File)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	switch {
	case missing && named == "":
		return nil
	case missing:
		p.warn("%s names %s, which does not exist", EnvConfig, p.File)
		return nil
	case errors.Is(err, fs.ErrPermission) && named == "":
		p.warn("the settings file is left out: %v; if a sandbox hides it, let the sandbox read it", err)
		return nil
	case err != nil:
		return &BadValue{Name: p.File, Err: fmt.Errorf("cannot be read as settings: %w", err)}
	}
	p.FileFound = true

	doc, unknownKeys, err := decode(data)
	if err != nil {
		return &BadValue{Name: p.File + ":", Err: err}
	}
	if len(unknownKeys) > 0 { // one file serves every build on the machine
		p.warn("%s has keys that this build does not know: %s", p.File, text.Cut(strings.Join(unknownKeys, ", "), 200))
	}
	return p.applyDocument(doc, getenv(EnvHome))
}

// readLimited follows symlinks, since people keep such files in a repository of
// their own. It opens nothing that could block, or go on without end.
func readLimited(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > fileLimit:
		return nil, errors.New("it is larger than 16 KiB")
	}
	return os.ReadFile(path)
}

// applyDocument applies every value that is good, and fails for the first that is not.
func (p *Policy) applyDocument(doc document, home string) (firstErr error) {
	doc.History = historyInFile(doc.History, filepath.Dir(p.File), home)
	for _, setting := range All {
		if value := setting.inFile(doc); value.given {
			firstErr = cmp.Or(firstErr, p.apply(setting, value.typed, File))
		}
	}
	return cmp.Or(firstErr, p.readNeeds(doc.Needs))
}

// historyInFile turns what the file says of the history into what the variable would.
// No shell has expanded a ~, and a relative folder must not move with each run's own.
func historyInFile(value scalar, fileFolder, home string) scalar {
	on, notSwitch := Switch(value.typed)
	afterTilde, hasTilde := strings.CutPrefix(value.typed, "~")
	switch {
	case notSwitch == nil && on:
		return scalar{} // the default folder
	case notSwitch == nil:
		value.typed = "off"
	case hasTilde && home != "" && (afterTilde == "" || os.IsPathSeparator(afterTilde[0])):
		value.typed = filepath.Join(home, afterTilde)
	case value.typed != "" && !filepath.IsAbs(value.typed) && Unexpanded(value.typed) == nil:
		value.typed = filepath.Join(fileFolder, value.typed)
	}
	return value
}

func (p *Policy) badKey(key string, err error) error {
	return &BadValue{Name: p.File + ": " + text.Cut(key, 200), Err: errors.New(text.Cut(err.Error(), 400))}
}

func (p *Policy) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}
