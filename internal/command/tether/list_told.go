//go:build darwin || (unix && portable)

package tether

import "time"

// listEvery is how often the watchdog is told the command's tree. It has no /proc
// here, and the sandboxes of coding agents deny it pgrep.
const listEvery = 200 * time.Millisecond

// procFolder has nothing in it, so that a portable build on Linux does without /proc too.
const procFolder = "/dev/null"
