//go:build unix && !darwin && !portable

package tether

// listEvery is 0: the watchdog finds the command's tree itself, in /proc or with pgrep.
const listEvery = 0

const procFolder = "/proc"
