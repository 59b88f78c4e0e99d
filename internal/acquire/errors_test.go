package acquire

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFailureAtThePathSaysWhatToSet(t *testing.T) {
	err := takeError("/a/lock", FileError{Err: fmt.Errorf("cannot make a hard link: %w", syscall.EPERM)})
	require.EqualError(t, err, "cannot take the lock /a/lock: cannot make a hard link: operation not permitted; "+
		"fix that, or set HEAVY_PROCESS_LOCK to a file in a writable folder that supports hard links")
	require.ErrorIs(t, err, syscall.EPERM)
}
