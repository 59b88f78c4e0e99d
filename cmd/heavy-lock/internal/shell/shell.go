// Package shell knows the user's shell: which files it reads, and how it sets PATH.
package shell

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/command/shim"
)

// A Shell is the path or the name of one.
type Shell string

// A Dialect is a kind of shell, as far as asking it and setting its PATH go.
type Dialect int

// The dialects.
const (
	Unknown Dialect = iota // such as nushell's
	Sh                     // fish's too
	Csh
)

// Name is the shell's name without its folder.
func (s Shell) Name() string { return filepath.Base(string(s)) }

// Dialect returns the shell's.
func (s Shell) Dialect() Dialect {
	switch s.Name() {
	case "sh", "ash", "dash", "bash", "ksh", "mksh", "zsh", "fish":
		return Sh
	case "csh", "tcsh":
		return Csh
	}
	return Unknown
}

// PathLine returns the line with which the shell puts a folder first on PATH.
func (s Shell) PathLine(folder string) string {
	if s.Dialect() == Csh {
		return "setenv PATH " + shim.Quote(folder) + `:"$PATH"`
	}
	return shim.PathLine(folder)
}

// Files returns the file that a shell reads in a new terminal, and the one that it reads as a
// login shell. The first is "" for any but bash, zsh and fish.
func (s Shell) Files(home string) (terminal, login string) {
	switch s.Name() {
	case "bash":
		return filepath.Join(home, ".bashrc"), bashLoginFile(home)
	case "zsh":
		folder := s.zshFolder(home)
		return filepath.Join(folder, ".zshrc"), filepath.Join(folder, ".zprofile")
	case "fish":
		file := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "fish", "config.fish")
		return file, file
	case "csh", "tcsh":
		return "", filepath.Join(home, ".login")
	}
	return "", filepath.Join(home, ".profile")
}

// EveryFile returns each file that Files may have returned at an earlier time, when the user
// had another shell or other files. Some may be named twice, or not exist.
func (s Shell) EveryFile(home string) (files []string) {
	for _, each := range []Shell{s, "bash", "zsh", "fish"} {
		if terminal, login := each.Files(home); terminal != "" {
			files = append(files, terminal, login)
		}
	}
	for _, name := range append([]string{".zshrc", ".zprofile"}, bashLoginNames...) {
		files = append(files, filepath.Join(home, name))
	}
	return files
}

var bashLoginNames = []string{".bash_profile", ".bash_login", ".profile"}

// bashLoginFile returns the first that exists, since bash reads no other. If none does it
// returns the last, which can never hide one that comes later.
func bashLoginFile(home string) (path string) {
	for _, name := range bashLoginNames {
		path = filepath.Join(home, name)
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return path
}

// zshFolder asks zsh for ZDOTDIR, which people set in .zshenv without exporting it.
func (s Shell) zshFolder(home string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, string(s), "-c", `printf '\0%s\0' "$ZDOTDIR"`)
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output()
	_, rest, _ := strings.Cut(string(output), "\x00") // .zshenv may print
	answer, _, _ := strings.Cut(rest, "\x00")
	return cmp.Or(answer, os.Getenv("ZDOTDIR"), home)
}
