package acquire

import (
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/settings"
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
}

// A Call is one request for the lock: the public options, and what only the
// command and the Mage helpers can say.
type Call struct {
	Options

	// Caller decides how errors and advice name an option. Only the command and
	// shims have a timeout.
	Caller holding.Caller

	// Timeout is the longest to wait, or nil to go by the settings.
	Timeout *time.Duration

	// Argv is what the settings file's rules are tried on. The default is the words
	// of Command.
	Argv []string

	// FirstCommand is the command that begins a hold which others may join. A rule
	// for it can raise the hold's need, and never lowers it.
	FirstCommand []string

	// CountProgram says that this whole process is the work, and not only the commands
	// that it runs through the handle.
	CountProgram bool

	// MinNeed is the least that the history may allow the run, in bytes.
	MinNeed int64
}

func (o Options) withDefaults() Options {
	o.Command = cmp.Or(o.Command, strings.Join(os.Args, " "))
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

// Policy returns the settings for a call with these options, before the options
// themselves. It fails with a *settings.BadValue.
func (o Options) Policy() (settings.Policy, error) {
	if o.Path != "" { // a caller that names its own lock file may rely on plain exclusion
		return settings.Policy{}, nil
	}
	return settings.Read(o.withDefaults().Getenv)
}
