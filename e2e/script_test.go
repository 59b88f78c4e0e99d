//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// TestScripts runs testdata/script. Beside testscript's own commands there are:
//
//	need program...        build a pinned program, or fail if another is missing
//	exits code command...  run a command, and require its exit code
//	await file text        wait until a file has the text
//	clean                  require that nothing is at or beside the lock
func TestScripts(t *testing.T) {
	parallel(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(locktest.Root(t), "testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", locktest.Bin()+":"+env.Getenv("PATH"))
			env.Setenv("HEAVY_PROCESS_LOCK", filepath.Join(env.WorkDir, "cache", "lock"))
			env.Setenv("HEAVY_LOCK_HISTORY", filepath.Join(env.WorkDir, "history"))
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("ROOT", locktest.Root(t))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"need": func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(locktest.Provide(args...)) },
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Exec does not wrap it
					code = exit.ExitCode()
					err = nil
				}
				ts.Check(err)
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				if !locktest.Poll(func() bool {
					data, _ := os.ReadFile(ts.MkAbs(args[0]))
					return strings.Contains(string(data), args[1])
				}) {
					ts.Fatalf("gave up waiting for %q in %s", args[1], args[0])
				}
			},
			"clean": func(ts *testscript.TestScript, _ bool, _ []string) {
				if left, _ := os.ReadDir(ts.MkAbs("cache")); len(left) > 0 {
					ts.Fatalf("left beside the lock: %v", left)
				}
			},
		},
	})
}
