// Package tether ends a library user's commands if its process ends first. It
// knows nothing of locks.
//
// Each system supplies run and all.
package tether

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// MarkPrefix starts the name of the variable that marks each command tethered by this
// process. The rest of the name tells one tether from another.
var MarkPrefix = sync.OnceValue(func() string { return fmt.Sprintf("HEAVY_LOCK_TETHER_%08X", rand.Uint32()) })

// A Tether is how one hold ties commands to this process.
type Tether struct {
	// Files, of which any may be nil, are kept open until the commands' processes are gone.
	Files []*os.File
	// Warn is told why commands that should be tethered run without that.
	Warn func(error)
}

// Run is cmd.Run under the tether.
func (t Tether) Run(cmd *exec.Cmd, watch proctree.Watch) (proctree.Spent, error) {
	return t.run(cmd, watch)
}

// All tethers every process that is started with the "key=value" variables in
// env. dismiss spares whatever still runs.
func (t Tether) All() (env []string, dismiss func()) { return t.all() }

func (t Tether) warn(cause error) {
	t.Warn(fmt.Errorf("commands will run on if this program is killed, since their watchdog cannot start: %w", cause))
}
