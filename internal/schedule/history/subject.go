package history

import (
	"cmp"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Subject is a command in a folder.
type Subject struct {
	Command string
	Cwd     string
	// Folder is Cwd's twin in the repository's main checkout, or "" if Cwd is there.
	Folder string
	// Key is equal for the same command: the same line, in the same folder of
	// any worktree of one repository.
	Key int64
	// Family is equal for the commands of a repository that do one kind of work.
	// For a command that has no relatives, it is Key.
	Family int64
	// Hold is 2 for the second hold of one Mage process, and so on. It is 0 for any other.
	Hold int
}

// MainFolder names the command's folder by its repository, and not by one worktree.
func (s Subject) MainFolder() string { return cmp.Or(s.Folder, s.Cwd) }

// Numbered returns the subject of the command's nth hold. The first is the command itself.
func (s Subject) Numbered(n int) Subject {
	if n > 1 {
		s.Hold = n
		s.Key = hash(strconv.FormatInt(s.Key, 10), "hold", strconv.Itoa(n))
		s.Family = s.Key
	}
	return s
}

// Identify works out the keys of a command.
func Identify(command, cwd string) Subject {
	top, repository := repositoryOf(cwd)
	line := command
	if len(top) > 1 { // Task, for one, passes on paths that differ in each worktree
		line = strings.ReplaceAll(command, top, "\x00")
	}
	folder := strings.TrimPrefix(cwd, top)
	subject := Subject{Command: command, Cwd: cwd, Key: hash(repository, folder, line)}
	if main := mainCheckout(repository); repository != top && main != top {
		subject.Folder = filepath.Join(main, folder)
	}

	words := strings.Fields(line)
	switch n, perFolder := familyWords(words); {
	case n == 0:
		subject.Family = subject.Key
	case perFolder:
		subject.Family = hash(append([]string{repository, "script", folder}, words[:n]...)...)
	default:
		subject.Family = hash(append([]string{repository}, words[:n]...)...)
	}
	return subject
}

// mainCheckout returns the folder that people know a repository by, given its git
// folder. For a bare repository, that is the git folder itself.
func mainCheckout(git string) string {
	if filepath.Base(git) == ".git" {
		return filepath.Dir(git)
	}
	if outer, module, ok := strings.Cut(filepath.ToSlash(git), "/.git/modules/"); ok {
		return filepath.Join(outer, strings.ReplaceAll(module, "/modules/", "/"))
	}
	return git
}

// hash gives a number above 0 that JSON carries exactly.
func hash(parts ...string) int64 {
	h := fnv.New64a()
	for _, part := range parts {
		_, _ = io.WriteString(h, part+"\n")
	}
	return int64(h.Sum64()>>12) + 1
}

// repositoryOf returns the top of the worktree that has a folder, and the git
// folder that all its worktrees share. Outside a repository both are the folder.
func repositoryOf(folder string) (top, repository string) {
	for top = folder; filepath.IsAbs(top); top = filepath.Dir(top) {
		git := filepath.Join(top, ".git")
		// A sandbox may mount an empty .git, which is no repository.
		if _, err := os.Lstat(filepath.Join(git, "HEAD")); err == nil {
			return top, git
		}
		if own := follow(git, "gitdir: "); own != git {
			return top, sharedFolder(own)
		}
		if top == filepath.Dir(top) {
			break
		}
	}
	return folder, folder
}

// sharedFolder returns the git folder of the repository, given that of a worktree.
func sharedFolder(git string) string {
	if common := filepath.Join(git, "commondir"); follow(common, "") != common {
		git = follow(common, "")
	}
	if resolved, err := filepath.EvalSymlinks(git); err == nil {
		git = resolved
	}
	// A worktree has its own clone of each submodule, in worktrees/NAME/modules.
	if main, rest, ok := strings.Cut(filepath.ToSlash(git), "/worktrees/"); ok && strings.HasSuffix(main, ".git") {
		_, module, _ := strings.Cut(rest, "/")
		git = filepath.Join(main, module)
	}
	return git
}

// follow returns the path that a file of git's names, or else the file's own.
func follow(file, prefix string) string {
	data, err := safefile.Read(file)
	path, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	switch {
	case err != nil || !ok:
		return file
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}

// PlaceOwner returns the name under which a place in a lock's line is kept for a
// retry. Unlike Key, it differs between worktrees.
func (s Subject) PlaceOwner(lock string) string {
	return strconv.FormatInt(hash(lock, s.Cwd, s.Command), 10)
}
