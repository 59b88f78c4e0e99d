package explain

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// WithPathHint adds the way out to an error about an unusable path.
func WithPathHint(path string, err error) error {
	const anotherPath = "to a file in a writable folder that supports hard links"
	refused := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	if refused && errors.As(err, new(*fs.PathError)) {
		// Another path is the last resort: a run that has its own excludes nobody.
		return text.WithFix(err, "if a sandbox is the cause, make the folder "+filepath.Dir(path)+" and let the sandbox write there "+
			"(Claude Code: sandbox.filesystem.allowWrite; Codex: writable_roots under [sandbox_workspace_write], or the permission profile); "+
			"otherwise fix that, or set "+settings.EnvPath+" for every run "+anotherPath)
	}
	return text.WithFix(err, "fix that, or set "+settings.EnvPath+" "+anotherPath)
}

// KeptFile says where a file has gone that was at the lock's path, and is no lock file.
func KeptFile(lockPath, keptPath string) string {
	return fmt.Sprintf("%s was not a lock file, so it has been moved to %s; move it back when this command has ended, "+
		"and set %s to a path that has no file, since the lock is made and deleted there", lockPath, keptPath, settings.EnvPath)
}
