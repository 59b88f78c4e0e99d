package shim

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// A source is the heavy-lock that the user has installed, as it was when the shims were copied
// from it. Once it has changed, a shim hands over to it, so an upgrade needs no further step.
//
// Symlinks to it would be simpler. But they break $(realpath $(which go)), a cp onto one
// overwrites heavy-lock itself, and one that dangles unlocks its program in silence.
type source struct {
	Path     string `json:"path,omitempty"`
	Size     int64  `json:"size,omitempty"`
	Modified int64  `json:"modifiedNs,omitempty"`
	Inode    uint64 `json:"inode,omitempty"` // a package manager may give every file one time
	Owner    uint32 `json:"owner,omitempty"`
}

func describe(path string, info fs.FileInfo) source {
	inode, owner := inodeAndOwner(info)
	return source{Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano(), Inode: inode, Owner: owner}
}

// upgrade returns the path of the installed program if it has changed, or else "". A file of
// another owner's does not count: anyone may reuse a path under /tmp.
func (s source) upgrade() string {
	info, err := os.Stat(s.Path)
	if err != nil {
		return ""
	}
	if now := describe(s.Path, info); now == s || now.Owner != s.Owner {
		return ""
	}
	return s.Path
}

// ownSource describes this program, or is zero if it is one that "go run" has built.
func ownSource() source {
	path := OwnPath()
	info, err := os.Stat(path)
	if err != nil || regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/`).MatchString(filepath.ToSlash(path)) {
		return source{}
	}
	return describe(path, info)
}

// OwnPath returns the path at which the user has installed this program. That may be a link,
// which a package manager points at another versioned file with each upgrade.
func OwnPath() string {
	own, _ := os.Executable()
	for _, name := range []string{ownName, os.Args[0]} {
		if path, err := exec.LookPath(name); err == nil && sameFile(path, own) {
			path, _ = filepath.Abs(path)
			return path
		}
	}
	return own
}

// OwnCommand returns the word with which a shell runs this program.
func OwnCommand() string {
	if path, err := exec.LookPath(ownName); err == nil && sameFile(path, OwnPath()) {
		return ownName
	}
	return Quote(OwnPath())
}
