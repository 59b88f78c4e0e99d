//go:build !portable

package share

import (
	"os"

	"golang.org/x/sys/unix"
)

// resumeOnClose has the kernel send CONT to the keeper when the last member closes
// the pipe that input reads. So a keeper that is stopped still ends with them.
func resumeOnClose(input *os.File, keeper int) {
	_, _ = unix.FcntlInt(input.Fd(), unix.F_SETSIG, int(unix.SIGCONT))
	_, _ = unix.FcntlInt(input.Fd(), unix.F_SETOWN, keeper)
	_, _ = unix.FcntlInt(input.Fd(), unix.F_SETFL, unix.O_ASYNC)
}
