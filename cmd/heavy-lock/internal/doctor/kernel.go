package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// These checks try on a real child what a run relies on its kernel for. Each system does these
// things in its own way, and no test on another system can stand in for that.

// envHolder makes this program that child. Its value is the file to lock.
const envHolder = "HEAVY_LOCK_DOCTOR_HOLDER"

// actAsHolder locks a file and stands in its line. It prints a line when it has, and another if
// it hears its bell. It ends with its input, or if it hears none.
func actAsHolder(path string, stdout io.Writer) error {
	file, err := livefile.Create(path, nil)
	if err != nil {
		return err
	}
	defer livefile.Remove(file)
	ticket := line.NewTicket(line.Of(path), record.NewID(), record.Note{PID: os.Getpid()}, line.Arrival(), false)
	ticket.Post()
	fmt.Fprintln(stdout)
	if ticket.Sleep(context.Background(), specimenPatience) == line.NoBell {
		return errors.New("no bell was heard")
	}
	fmt.Fprintln(stdout)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func checkKernel(lockPath string) []finding {
	folder, err := os.MkdirTemp("", "heavy-lock-doctor")
	if err != nil { // a sandbox may open nothing but the lock's folder
		folder, err = os.MkdirTemp(filepath.Dir(lockPath), "heavy-lock-doctor")
	}
	if err != nil {
		return []finding{{what: "no lock can be tried without a temporary folder: " + err.Error(), fix: "set TMPDIR to a folder that can be written"}}
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "lock")
	holder, err := startChild(envHolder + "=" + path)
	if err != nil {
		return []finding{{what: "a child process cannot lock a file: " + err.Error(), fix: pleaseReport}}
	}
	defer holder.stop()

	held := stateOf(path) == filelock.Held
	line.Of(path).Ring(line.Released)
	heard := holder.awaitLine() == nil
	return []finding{
		judge(held, "a lock that another process holds is reported", "a lock that another process holds is not reported, so runs cannot share"),
		judge(heard, "a waiter hears its bell", "a waiter does not hear its bell, so each run starts up to a second late"),
		checkDeath(holder.cmd, path),
	}
}

// checkDeath kills the holder of the lock at path.
func checkDeath(holder *exec.Cmd, path string) finding {
	ended, stop, watchErr := proc.Watch(holder.Process.Pid)
	_ = holder.Process.Kill()
	if watchErr == nil {
		defer stop()
		select {
		case <-ended.Done():
		case <-time.After(specimenPatience):
			return finding{what: "a holder's death is not announced, so the next run starts up to a second late", fix: pleaseReport}
		}
	}
	_ = holder.Wait()
	seen := "a holder's death is seen at once"
	if watchErr != nil {
		seen = "a holder's death is seen at a waiter's next look, since a process cannot be watched here"
	}
	return judge(stateOf(path) == filelock.Free, seen, "a dead holder's lock is not reported as free")
}

const pleaseReport = "in a sandbox, try again outside it; if this fails there too, please report it, with the name and version of your system"

func judge(passed bool, ifPassed, ifFailed string) finding {
	if passed {
		return finding{what: ifPassed}
	}
	return finding{what: ifFailed, fix: pleaseReport}
}

func stateOf(path string) filelock.State {
	file, err := safefile.Open(path, os.O_RDONLY)
	if err != nil {
		return filelock.Unknown
	}
	defer file.Close()
	return filelock.Query(file)
}
