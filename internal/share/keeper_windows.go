package share

import (
	"os"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
)

// No other implementation runs on Windows, and ours go by the gate. So there is
// no keeper, and the record names the first member.

func openTie(string) (*os.File, error) { return nil, nil }
func keeperLives(string) bool          { return true }
func removeTie(string)                 {}

func startKeeper(_ string, holder *record.Holder) (_ *os.File, err error) {
	holder.PID = os.Getpid()
	holder.ProcessStartedAt, err = proc.StartTime(holder.PID)
	return nil, err
}
