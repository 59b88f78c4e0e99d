package locktest

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Bin is the folder of the programs that Need has built. Commands have it
// first in PATH. LOCKTEST_BIN names one that is full already, for Wine, which has no go.
func Bin() string { return cmp.Or(os.Getenv("LOCKTEST_BIN"), filepath.Join(scratch, "bin")) }

var root = sync.OnceValues(func() (string, error) {
	goMod, err := goCommand(".", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	// go test reuses a result until a file that the test looked at changes, and
	// it does not see what a child process reads.
	dir := filepath.Dir(goMod)
	return dir, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return err
	})
})

// Root returns the module's folder.
func Root(t *testing.T) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return dir
}

var programs = map[string]func() error{
	"heavy-lock":  builder(raceFlag(), "./cmd/heavy-lock"),
	"literalpeer": builder("./internal/testkit/literalpeer"),
	"mage":        builder("github.com/magefile/mage"),
	"magefile":    sync.OnceValue(compileMagefile),
	"task":        sync.OnceValue(buildTask),
}

// Provide builds those of the programs that the module pins, and checks that
// the others are installed.
func Provide(names ...string) error {
	for _, name := range names {
		var err error
		if build, pinned := programs[name]; pinned && os.Getenv("LOCKTEST_BIN") != "" {
			_, err = os.Stat(filepath.Join(Bin(), name+Exe))
		} else if pinned {
			err = build()
		} else {
			_, err = exec.LookPath(name)
		}
		if err != nil {
			return fmt.Errorf("this test needs %s: %w", name, err)
		}
	}
	return nil
}

// Need fails the test unless Provide succeeds.
func Need(t *testing.T, names ...string) {
	t.Helper()
	require.NoError(t, Provide(names...))
}

// raceFlag builds a program with the race detector if the tests have it.
func raceFlag() string {
	info, ok := debug.ReadBuildInfo()
	return fmt.Sprintf("-race=%t", ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

func builder(args ...string) func() error {
	return sync.OnceValue(func() error {
		dir, err := root()
		if err == nil {
			_, err = goCommand(dir, append([]string{"build", "-o", Bin() + "/"}, args...)...)
		}
		return err
	})
}

// buildTask puts Task in Bin, unless LOCKTEST_TASK names one that is built already.
// Most of it is cloud clients that no test uses, so tools/task.goflags leaves some
// out, and does not optimise the rest.
func buildTask() error {
	dir, err := root()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(Bin(), 0o755); err != nil {
		return err
	}
	if path := os.Getenv("LOCKTEST_TASK"); path != "" {
		return os.Symlink(path, filepath.Join(Bin(), "task"+Exe))
	}
	flags, err := os.ReadFile(filepath.Join(dir, "tools", "task.goflags"))
	if err != nil {
		return err
	}
	cmd := exec.Command("go", "-C", filepath.Join(dir, "tools"), "build", "-o", Bin()+"/", "github.com/go-task/task/v3/cmd/task")
	cmd.Env = append(os.Environ(), "GOFLAGS="+strings.TrimSpace(string(flags)))
	_, err = output(cmd)
	return err
}

// compileMagefile makes testdata/mage a program of its own.
func compileMagefile() error {
	dir, err := root()
	if err == nil {
		_, err = goCommand(dir, "run", "github.com/magefile/mage", "-d", "testdata/mage", "-compile", filepath.Join(Bin(), "magefile"+Exe))
	}
	return err
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	return output(cmd)
}

// output runs cmd and returns what it printed, trimmed. An error has its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
