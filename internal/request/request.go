// Package request describes one run: what its caller asked for, and the settings under
// that. The same value goes all the way from the caller to the hold, so a setting is read
// where it is used, and nothing in between has to copy it.
package request

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Options is heavylock.Options, which documents the fields. The two must have the
// same fields in the same order, so that one converts to the other.
type Options struct {
	Path         string
	Command      string
	PollInterval time.Duration
	Getenv       func(string) string
	Stderr       io.Writer
	First        bool
	Memory       int64
	Alone        bool
	Steps        int
}

// A Request is what a caller asks for: the public options, and what only our own
// packages can say. Its zero value waits for a hold in which nothing is measured.
type Request struct {
	Options

	// Caller decides how errors and advice name an option. Only the command and shims
	// go by the settings timeout and idle.
	Caller Caller

	// Timeout is the longest to wait for the lock, or nil to go by the settings.
	Timeout *time.Duration

	// Work is what the caller will do in the hold.
	Work Work

	// Argv is what the settings file's rules are tried on. The default is the words
	// of Command.
	Argv []string

	// FirstCommand is the command that begins a hold which others may join. A rule
	// for it can raise the hold's need, and never lowers it.
	FirstCommand []string

	// Dir is the folder that the history knows the work by. The default is this process's.
	Dir string

	// Number is n for the nth hold that this process takes under one name. The history
	// tells those apart. 0 is the first too.
	Number int

	// Resolve fills in the rest. Tests set these fields themselves.

	Settings settings.Settings // with the options laid over them
	LockFile string            // as an absolute path
	ID       string            // for the record
	Pace     plan.Pace
	MinNeed  int64           // the least that the history may allow it
	WhyAlone record.WhyAlone // if it has one slot
}

// Work is what a caller does with its handle.
type Work int

// The kinds of work.
const (
	// OthersWork is none of its own: other requests join the hold, and bring theirs.
	OthersWork Work = iota
	// OneCommand is a single command, which is a step.
	OneCommand
	// WholeProgram is any code, so all of this process counts, with its children.
	WholeProgram
)

// WithDefaults fills in each option that has a default of its own.
func (o Options) WithDefaults() Options {
	o.Command = cmp.Or(o.Command, OwnCommandLine(os.Args[0]))
	if o.PollInterval <= 0 {
		o.PollInterval = time.Second
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Stderr == nil {
		o.Stderr = os.Stderr
	}
	return o
}

// OwnCommandLine returns this process's arguments after a name for its program. A magefile
// that Mage has compiled into its cache is called "mage", as its user typed.
func OwnCommandLine(program string) string {
	const shortestHash = 40
	name := strings.TrimSuffix(filepath.Base(program), ".exe")
	if len(name) >= shortestHash && strings.Trim(name, "0123456789abcdef") == "" {
		program = "mage"
	}
	return strings.Join(append([]string{program}, os.Args[1:]...), " ")
}

// Policy returns the settings for a caller with these options, before the options
// themselves. It fails with a *settings.BadValue.
func (o Options) Policy() (settings.Policy, error) {
	if o.Path != "" { // a caller that names its own lock file may rely on plain exclusion
		return settings.Policy{}, nil
	}
	return settings.Read(o.WithDefaults().Getenv)
}

// MaskedCommand returns the command as it may be printed and stored.
func (req Request) MaskedCommand() string {
	if req.Command == strings.Join(req.Argv, " ") {
		return text.MaskArgs(req.Argv)
	}
	return text.Mask(req.Command)
}
