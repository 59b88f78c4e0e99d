// Package settings reads values as people type them.
package settings

import (
	"fmt"
	"strings"
	"time"
)

// Duration reads 90s, 10m or 1h30m, or a bare number of seconds.
func Duration(typed string) (time.Duration, error) {
	spelled := typed
	if strings.Trim(typed, "0123456789.") == "" {
		spelled += "s"
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("takes seconds or a duration such as 90s, 10m or 1h30m, not %q", typed)
	}
	return d, nil
}

// Unexpanded refuses a path that was meant for a shell to expand. Taken as it
// is, it would name another file in each working folder.
func Unexpanded(path string) error {
	if strings.IndexAny(path, "~$%") == 0 {
		return fmt.Errorf("nothing expands the %c at the start of %s", path[0], path)
	}
	return nil
}
