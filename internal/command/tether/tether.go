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

// Run is cmd.Run under a tether. file, which may be nil, is kept open until the
// command's processes are gone. peak is what the system says of its memory.
func Run(cmd *exec.Cmd, file *os.File, watch proctree.Watch) (peak int64, err error) {
	return run(cmd, file, watch)
}

// All tethers every process that is started with the "key=value" variables in
// env. dismiss spares whatever still runs.
func All(file *os.File) (env []string, dismiss func()) { return all(file) }
