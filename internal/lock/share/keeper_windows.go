package share

import (
	"os"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// No other implementation runs on Windows, and ours go by the gate. So there is
// no keeper, and the record names the first member.

func openKeeperPipe(string) (*os.File, error) { return nil, nil }
func keeperLives(string) bool                 { return true }
func resumeKeeper(*record.Holder)             {}
func removeKeeperPipe(string)                 {}

func startKeeper(_ string, holder *record.Holder) (_ *os.File, err error) {
	holder.PID = os.Getpid()
	holder.ProcessStartedAt, err = proc.StartTime(holder.PID)
	return nil, err
}
