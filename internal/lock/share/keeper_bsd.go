//go:build unix && (!linux || portable)

package share

import "os"

// resumeOnClose needs Linux's F_SETSIG. Here only the members resume a keeper.
func resumeOnClose(*os.File, int) {}
