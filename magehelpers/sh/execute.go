package sh

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/magefile/mage/mg"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/magehelpers/internal/hold"
)

// execute does what Mage's Exec does, with env laid over the hold's variables.
// Exec itself will not do, since it never tells which process it started. The
// tests in e2e hold the two to the same output, errors and exit codes.
func execute(step hold.Step, env map[string]string, stdout, stderr io.Writer, argv []string) (ran bool, err error) {
	added := map[string]string{}
	for _, variable := range step.Env() {
		key, value, _ := strings.Cut(variable, "=")
		added[key] = value
	}
	maps.Copy(added, env)
	if step.Env() == nil { // under CI
		return Exec(added, stdout, stderr, argv[0], argv[1:]...)
	}

	quoted := make([]string, len(argv))
	for i, word := range argv {
		argv[i] = os.Expand(word, func(key string) string {
			if value, ok := added[key]; ok {
				return value
			}
			return os.Getenv(key)
		})
		quoted[i] = strconv.Quote(argv[i])
	}
	if mg.Verbose() {
		log.Println("exec:", argv[0], strings.Join(quoted[1:], " "))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.Env = os.Environ()
	for key, value := range added {
		cmd.Env = append(cmd.Env, key+"="+value)
	}

	err = step.Run(cmd)
	typed := argv[0] + " " + strings.Join(argv[1:], " ")
	code := ExitStatus(err)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, heavylock.ErrOutOfMemory):
		return true, guardError{command: typed, cause: err}
	case CmdRan(err):
		return true, mg.Fatalf(code, `running "%s" failed with exit code %d`, typed, code)
	default:
		return false, fmt.Errorf(`failed to run "%s: %w"`, typed, err)
	}
}

// A guardError is the error for a command that the guard has ended. Mage looks for the
// exit code on the error itself, and not on those that it wraps.
type guardError struct {
	command string
	cause   error
}

func (e guardError) Error() string {
	return fmt.Sprintf(`running "%s" failed with exit code %d: heavy-lock: %v`, e.command, e.ExitStatus(), e.cause)
}

func (e guardError) Unwrap() error   { return e.cause }
func (e guardError) ExitStatus() int { return holding.ExitOutOfMemory }
