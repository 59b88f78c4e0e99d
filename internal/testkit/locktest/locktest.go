// Package locktest gives tests a lock of their own, and real processes to use
// it. It imports nothing of the product.
package locktest

import (
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for an event before it fails. It is no
// measure of speed.
const Patience = 2 * time.Minute

// HasLinuxExtras says that the product uses what only Linux has: a subreaper, marks in the
// environment, exact readings and the OOM score. The build tag "portable" leaves those out.
const HasLinuxExtras = runtime.GOOS == "linux" && !portableTag

// scratch lasts as long as the test binary.
var scratch string

// Main runs a package's tests with no way to the real lock, history or settings, and with nothing
// inherited that would skip or join one.
func Main(m *testing.M) {
	stopIgnoringSignals()
	var err error
	scratch, err = os.MkdirTemp("", "locktest")
	if err != nil {
		log.Fatal(err)
	}
	_ = os.Chmod(scratch, 0o755) // for Unprivileged
	for _, key := range []string{
		"CI", "HEAVY_PROCESS_LOCK_ID", "HEAVY_LOCK",
		"HEAVY_LOCK_SHIM_PASSED", "HEAVY_LOCK_GUARD", "HEAVY_LOCK_FIRST", "HEAVY_LOCK_SLOTS", "HEAVY_LOCK_BUDGET",
		"HEAVY_LOCK_TIMEOUT", "HEAVY_LOCK_IDLE", "HEAVY_LOCK_STEPS", "HEAVY_LOCK_RUN", "XDG_STATE_HOME",
		"MAKEFLAGS", "MAKELEVEL", "MAGEFILE_VERBOSE", "MAGEFILE_TIMEOUT",
	} {
		_ = os.Unsetenv(key)
	}
	_ = os.Setenv("HEAVY_PROCESS_LOCK", filepath.Join(scratch, "default.lock"))
	_ = os.Setenv("HEAVY_LOCK_HISTORY", "off")
	_ = os.Setenv("HEAVY_LOCK_CONFIG", os.DevNull)
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	if portableTag { // for every program that a test builds
		_ = os.Setenv("GOFLAGS", strings.TrimSpace(os.Getenv("GOFLAGS")+" -tags=portable"))
	}
	// Most tests wait for other processes, so one for each processor is too few.
	// A -parallel on the command line is parsed later, and wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

// Eventually waits until done reports true.
func Eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !Poll(done) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Poll is Eventually for a caller that reports the failure itself.
func Poll(done func() bool) bool {
	for began := time.Now(); !done(); time.Sleep(min(time.Millisecond+time.Since(began)/10, 50*time.Millisecond)) {
		if time.Since(began) > Patience {
			return false
		}
	}
	return true
}

// A Sandbox is one test's lock and working folder.
type Sandbox struct {
	T    *testing.T
	Path string // the lock file, alone in its folder
	Dir  string // where commands start
}

// New returns an empty sandbox, which every user may enter and write.
func New(t *testing.T) Sandbox {
	t.Helper()
	root, err := os.MkdirTemp(scratch, "")
	require.NoError(t, err)
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)
	s := Sandbox{T: t, Path: filepath.Join(root, "cache", "heavy.lock"), Dir: filepath.Join(root, "work")}
	for _, dir := range []string{root, s.Dir, s.Folder()} {
		require.NoError(t, os.MkdirAll(dir, 0o777))
		require.NoError(t, os.Chmod(dir, 0o777))
	}
	t.Cleanup(func() { _ = os.Chmod(s.Folder(), 0o777) })
	return s
}

// Folder is the folder that the lock is in.
func (s Sandbox) Folder() string { return filepath.Dir(s.Path) }

// History is the folder of the history that commands keep.
func (s Sandbox) History() string { return filepath.Join(filepath.Dir(s.Folder()), "history") }

// Files lists what is in the lock's folder.
func (s Sandbox) Files() []string {
	names, _ := filepath.Glob(filepath.Join(s.Folder(), "*"))
	for i, name := range names {
		names[i] = filepath.Base(name)
	}
	return names
}

// RequireClean fails the test if anything is at or beside the lock.
func (s Sandbox) RequireClean() {
	s.T.Helper()
	require.Empty(s.T, s.Files(), "left beside the lock")
}

// In returns name as a path: as it is if absolute, or else in the working folder.
func (s Sandbox) In(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Write makes a file, and the folders above it.
func (s Sandbox) Write(name, content string) {
	s.T.Helper()
	require.NoError(s.T, os.MkdirAll(filepath.Dir(s.In(name)), 0o777))
	require.NoError(s.T, os.WriteFile(s.In(name), []byte(content), 0o644))
}

// Read returns a file's content, or "" if there is none.
func (s Sandbox) Read(name string) string {
	data, _ := os.ReadFile(s.In(name))
	return string(data)
}

// AwaitPID waits for a file that holds a pid and a newline.
func (s Sandbox) AwaitPID(name string) int {
	s.T.Helper()
	Eventually(s.T, name+" is written", func() bool { return strings.HasSuffix(s.Read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(s.Read(name)))
	require.NoError(s.T, err)
	return pid
}

// stopIgnoringSignals matters under nohup, or in a script's background. Every child would
// inherit a signal that is ignored, but gets the default action for one that is caught.
func stopIgnoringSignals() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
