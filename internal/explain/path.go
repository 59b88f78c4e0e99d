package explain

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/settings"
)

// WithPathHint adds the way out to an error about an unusable path.
func WithPathHint(path string, err error) error {
	refused := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	if refused && errors.As(err, new(*fs.PathError)) {
		// Another path is the last resort: a run that has its own excludes nobody.
		return fmt.Errorf("%w; if a sandbox is the cause, make the folder %s and let the sandbox write there "+
			"(Claude Code: sandbox.filesystem.allowWrite; Codex: writable_roots under [sandbox_workspace_write], or the permission profile); "+
			"otherwise fix that, or set %s for every run to a file in a writable folder that supports hard links",
			err, filepath.Dir(path), settings.EnvPath)
	}
	return fmt.Errorf("%w; fix that, or set %s to a file in a writable folder that supports hard links", err, settings.EnvPath)
}
