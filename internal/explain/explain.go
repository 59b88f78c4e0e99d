// Package explain words what people are told about the lock: a waiter's lines, the
// refusal of a run that would not wait, and the remarks of --status. It decides nothing.
// Its callers pass facts and reasons as values, and get sentences back.
//
// "Rule N" refers to docs/protocol.md.
package explain

import (
	"fmt"
	"io"
	"sync"

	"github.com/heavylock/heavy-lock/internal/text"
)

// say prints a line that is not one of rule 9's. An empty one is left out.
func say(out io.Writer, message string) {
	if message != "" {
		fmt.Fprintf(out, "heavy-lock: %s\n", text.Escape(message))
	}
}

// Say prints a line, and does not wait for a stream that is blocked.
func Say(stderr io.Writer, message string) { say(text.NewOutbox(stderr), message) }

// warned has the messages of WarnOnce as its keys.
var warned sync.Map

// WarnOnce prints a line about the set-up, unless this process has printed it before.
func WarnOnce(stderr io.Writer, message string) {
	if _, already := warned.LoadOrStore(message, true); !already {
		Say(stderr, message)
	}
}
