package main

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/text"
)

// stderr carries all that we say, and never holds us up.
var stderr = text.NewOutbox(survivingStderr{})

// lastWords is how long a slow reader may keep us from exiting.
const lastWords = time.Second

// survivingStderr is os.Stderr, except that a closed pipe does not end the process.
type survivingStderr struct{}

// Ignoring the signal would do too, but the command would inherit that.
var catchBrokenPipe = sync.OnceFunc(func() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) })

func (survivingStderr) Write(line []byte) (int, error) {
	catchBrokenPipe()
	return os.Stderr.Write(line)
}

func say(format string, args ...any) {
	fmt.Fprintln(stderr, "heavy-lock:", text.Escape(fmt.Sprintf(format, args...)))
}

func complain(err error) { say("%v", err) }
