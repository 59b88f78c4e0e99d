//go:build unix

package proc

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) { locktest.Main(m) }

type source struct {
	state     func(int) (State, error)
	started   func(int) (time.Time, error)
	startTime func(int) (string, error)
}

// eachSource runs a test on this system's source and on ps, which FreeBSD uses.
func eachSource(t *testing.T, test func(*testing.T, source)) {
	t.Run("native", func(t *testing.T) { test(t, source{Stat, Started, StartTime}) })
	t.Run("ps", func(t *testing.T) {
		test(t, source{
			func(pid int) (State, error) { return ask(pid, psState) },
			func(pid int) (time.Time, error) { return ask(pid, psStarted) },
			func(pid int) (string, error) { return ask(pid, psStartTime) },
		})
	})
}

// oddProcesses returns live pids of many ages, some with names that confuse a
// reader of /proc/PID/stat.
func oddProcesses(t *testing.T) []int {
	s := locktest.New(t)
	sh, err := exec.LookPath("sh")
	require.NoError(t, err)
	pids := append(slices.Collect(Ancestors(os.Getpid())), os.Getpid())
	for _, name := range []string{"plain", "two words", "a) b (c", ") Z 1 2 3", "((", "new\nline", "é日本", "a-name-longer-than-the-kernel-keeps"} {
		require.NoError(t, os.Symlink(sh, s.In(name)))
		p := s.Start(s.Command(s.In(name), "-c", "echo ready; read _"))
		p.Stdout.Await("ready")
		pids = append(pids, p.PID)
	}
	return pids
}

var zones = []string{
	"unset", "", "UTC", "Asia/Tokyo", ":Asia/Tokyo", "America/St_Johns", "Australia/Lord_Howe", "/usr/share/zoneinfo/Asia/Kathmandu",
	"EST5EDT", "JST-9", "<+0545>-5:45", "CET-1CEST,M3.5.0,M10.5.0/3", "AAA-10BBB,M10.1.0,M4.1.0/3", "UTC0", ":JST-9", "right/Europe/Paris", "No/Such_Zone", ":",
}

// setuidTakesFor returns what macOS's ps reads in place of a zone, or "".
func setuidTakesFor(zone string) string {
	switch {
	case strings.HasPrefix(zone, "/") || strings.Contains(zone, "."):
		return "unset"
	case zone == ":JST-9":
		return "UTC"
	}
	return ""
}

func setZone(t *testing.T, zone string) {
	t.Setenv("TZ", zone)
	if zone == "unset" {
		require.NoError(t, os.Unsetenv("TZ"))
	}
}

func TestStartTimeEqualsPs(t *testing.T) {
	pids := oddProcesses(t)
	for i, zone := range zones {
		if i == 1 {
			pids = []int{pids[0], os.Getpid()} // names and ages do not depend on the zone
		}
		t.Run("TZ="+zone, func(t *testing.T) {
			setZone(t, zone)
			want := map[int]string{}
			for _, pid := range pids {
				want[pid] = locktest.Ps(t, "lstart", pid)
			}
			eachSource(t, func(t *testing.T, src source) {
				for _, pid := range pids {
					got, err := src.startTime(pid)
					require.NoError(t, err)
					require.Equal(t, want[pid], got, "pid %d", pid)
				}
			})
		})
	}
}

func TestStartedAndZoneGiveWhatPsPrints(t *testing.T) {
	eachSource(t, func(t *testing.T, src source) {
		for _, zone := range zones {
			setZone(t, zone)
			if runtime.GOOS == "darwin" && setuidTakesFor(zone) != "" {
				continue // people want that zone, though the setuid ps refuses it
			}
			instant, err := src.started(os.Getpid())
			require.NoError(t, err)
			require.Equal(t, locktest.Ps(t, "lstart", os.Getpid()), instant.In(Zone()).Format(time.ANSIC), "TZ=%s", zone)
		}
	})
}

func TestState(t *testing.T) {
	eachSource(t, func(t *testing.T, src source) {
		cmd := locktest.New(t).Command("sleep", "600")
		require.NoError(t, cmd.Start())
		defer func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}()
		becomes := func(want State) {
			want.Group = cmd.Process.Pid
			locktest.Eventually(t, "the state changes", func() bool {
				got, err := src.state(cmd.Process.Pid)
				require.NoError(t, err)
				return got == want
			})
		}
		becomes(State{Parent: os.Getpid()})
		require.NoError(t, cmd.Process.Signal(syscall.SIGSTOP))
		becomes(State{Parent: os.Getpid(), Stopped: true})
		require.NoError(t, cmd.Process.Kill())
		becomes(State{Parent: os.Getpid(), Zombie: true})
	})
}

func TestOddNamesDoNotChangeTheState(t *testing.T) {
	pids := oddProcesses(t)
	eachSource(t, func(t *testing.T, src source) {
		for _, pid := range pids[slices.Index(pids, os.Getpid())+1:] {
			got, err := src.state(pid)
			require.NoError(t, err)
			require.Equal(t, State{Parent: os.Getpid(), Group: pid}, got)
		}
	})
}

func TestPidsThatNoProcessHas(t *testing.T) {
	eachSource(t, func(t *testing.T, src source) {
		for _, pid := range []int{0, -1, -os.Getpid(), locktest.NoPID, 1<<32 + os.Getpid()} {
			_, err := src.startTime(pid)
			require.ErrorIs(t, err, ErrGone, "pid %d", pid)
		}
	})
}

func TestAFailingPsIsNotDeath(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := ask(os.Getpid(), psStartTime)
	require.ErrorIs(t, err, exec.ErrNotFound)
}

// This is the decoding that macOS uses in place of ps.
func TestKinfoDecodesToWhatPsPrints(t *testing.T) {
	instant, err := psStarted(os.Getpid())
	require.NoError(t, err)
	for _, zone := range zones {
		setZone(t, cmp.Or(setuidTakesFor(zone), zone))
		want := locktest.Ps(t, "lstart", os.Getpid())
		setZone(t, zone)
		if !strings.HasPrefix(zone, "right/") { // macOS has no zones with leap seconds
			require.Equal(t, want, kinfo{startSeconds: instant.Unix()}.startTime(), "TZ=%s", zone)
		}
	}
	setZone(t, "Asia/Tokyo")
	t.Setenv("TZDIR", t.TempDir())
	require.Equal(t, "Thu Jan  1 09:00:00 2026", kinfo{startSeconds: 1767225600}.startTime())
	args, environment := decodeProcArgs([]byte("\x03\x00\x00\x00/bin/task\x00\x00\x00task\x00\x00V=1\x00HOME=/"))
	require.Equal(t, []string{"task", "", "V=1"}, args)
	require.Equal(t, []string{"HOME=/"}, environment)
	for stat, want := range map[int8]State{2: {}, 3: {}, 4: {Stopped: true}, 5: {Zombie: true}} {
		want.Parent = 7
		want.Group = 8
		require.Equal(t, want, kinfo{stat: stat, parent: 7, group: 8}.state())
	}
}

func TestAWatchEndsWithItsProcessOrOnRequest(t *testing.T) {
	p := locktest.New(t).Sleeper()
	_, stop, err := Watch(p.PID)
	require.NoError(t, err)
	stop()

	ended, stop, err := Watch(p.PID)
	require.NoError(t, err)
	defer stop()
	require.NoError(t, ended.Err())
	p.Finish()
	locktest.Eventually(t, "the watch ends", func() bool { return ended.Err() != nil })
}
