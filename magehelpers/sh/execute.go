package sh

import (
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
	"github.com/heavylock/heavy-lock/internal/tenure"
)

// execute does what Mage's Exec does, with env laid over the hold's variables.
// Exec itself will not do, since it never tells which process it started. The
// tests in e2e hold the two to the same output, errors and exit codes.
func execute(held *heavylock.Hold, env map[string]string, stdout, stderr io.Writer, argv []string) (ran bool, err error) {
	added := map[string]string{}
	for _, variable := range held.Env() {
		key, value, _ := strings.Cut(variable, "=")
		added[key] = value
	}
	maps.Copy(added, env)
	if held.Env() == nil { // under CI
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
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, stdout, stderr, os.Environ()
	for key, value := range added {
		cmd.Env = append(cmd.Env, key+"="+value)
	}

	err = tenure.Of(held).Run(cmd)
	switch typed, code := argv[0]+" "+strings.Join(argv[1:], " "), ExitStatus(err); {
	case err == nil:
		return true, nil
	case CmdRan(err):
		return true, mg.Fatalf(code, `running "%s" failed with exit code %d`, typed, code)
	default:
		return false, fmt.Errorf(`failed to run "%s: %w"`, typed, err)
	}
}
