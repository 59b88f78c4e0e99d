// Command heavy-lock runs a command under the machine's lock for heavy work.
// See heavy-lock --help.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/doctor"
	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/manual"
	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/secondtask"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/taskfile"
)

// The exit codes of our own failures.
const (
	exitLock        = 1
	exitUsage       = 2
	exitBusy        = 75 // EX_TEMPFAIL
	exitCannotStart = 127
)

func main() {
	s, args, err := shim.Current()
	if err != nil {
		complain(err)
		exit(exitCannotStart)
	}
	if s != nil {
		actAsShim(s, args)
	}
	inv, err := parse(os.Args[1:])
	if err != nil || inv.mode == manual.Help || inv.mode == manual.Version {
		refuseIfStrayShim()
	}
	if err != nil {
		complain(err)
		fmt.Fprint(stderr, "\n", manual.Usage())
		exit(exitUsage)
	}
	switch inv.mode {
	case manual.Help:
		_, err = fmt.Print(manual.Usage())
	case manual.Version:
		_, err = fmt.Println("heavy-lock", version())
	case manual.Taskfile:
		_, err = fmt.Print(taskfile.YAML)
	case manual.Status:
		err = showStatus(inv)
	case manual.History:
		err = showHistory(inv)
	case manual.Doctor:
		err = doctor.Run(os.Stdout)
	case manual.Shim:
		err = installShims(inv)
	case manual.Setup:
		err = setUp(inv)
	case manual.Run:
		if secondtask.IsWanted() {
			inv.caller = request.Taskfile
			inv.command, err = secondtask.Complete(inv.command)
			if err != nil {
				complain(err)
				exit(exitUsage)
			}
		}
		inv.typed = inv.command
		runLocked(inv)
	}
	if err != nil {
		complain(err)
	}
	exit(exitCode(err))
}

// exitCode is for a failure of our own.
func exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(*settings.BadValue)):
		return exitUsage
	}
	return exitLock
}

func exit(code int) {
	stderr.Flush(lastWords)
	os.Exit(code)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
