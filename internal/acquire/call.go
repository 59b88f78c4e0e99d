package acquire

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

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

	// FromCommandLine says that the options were typed as flags, and so are named
	// as flags in errors.
	FromCommandLine bool

	// OneCommand says that the hold is for a single command, and that the rest of this
	// process is not part of the work.
	OneCommand bool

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

// Settings returns the settings in force for a call with these options. It fails
// with a *settings.BadValue.
func (o Options) Settings() (s settings.Settings, err error) {
	o = o.withDefaults()
	if o.Memory < 0 {
		return s, &settings.BadValue{Name: "Options.Memory", Err: fmt.Errorf("takes a number of bytes, not %d", o.Memory)}
	}
	// A caller that names its own lock file may rely on plain exclusion.
	if o.Path == "" {
		s, err = settings.Read(o.Getenv)
	}
	s.First = o.First || o.Getenv(settings.EnvFirst) != ""
	s.Need = min(o.Memory, 1<<52)
	if o.Alone {
		s.Slots = 1
	}
	return s, err
}
