//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// A patient is a sound set-up, with a shim, for a test to spoil.
type patient struct {
	sandbox
	doctor *exec.Cmd
}

func newPatient(t *testing.T) patient {
	s := parallel(t, "bash")
	s.Write(settingsFile, "slots = 4\nguard = true\nidle = 30\n[needs]\n'docker build' = '6G'\nmake = 'alone'")
	s.Run("heavy-lock", "--shim", "my shims", "job test")
	s.Write("home/.bash_profile", `PATH="`+s.In("my shims")+`:$PATH"`)
	bash, err := exec.LookPath("bash")
	require.NoError(t, err)
	p := patient{s, s.configured(s.Command("heavy-lock", "--doctor"))}
	p.set("HOME="+s.In("home"), "SHELL="+bash, "PATH="+s.In("my shims")+":"+p.plainPath())
	return p
}

func (p patient) plainPath() string { return locktest.Bin() + ":/usr/bin:/bin" }
func (p patient) set(env ...string) { locktest.With(p.doctor, env...) }

func TestTheDoctorPassesASoundSetUpAndChangesNothing(t *testing.T) {
	p := newPatient(t)
	p.set("HEAVY_LOCK_BUDGET=2G")
	before := rig.Snapshot(t, filepath.Dir(p.Dir))
	report := p.Start(p.doctor).Exits(0).Stdout.String()
	require.Equal(t, before, rig.Snapshot(t, filepath.Dir(p.Dir)))

	var lines []string
	for _, line := range strings.Split(strings.ReplaceAll(report, filepath.Dir(p.Dir), ""), "\n") {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	require.Regexp(t, `^SETTING VALUE FROM
lock /cache/heavy.lock HEAVY_PROCESS_LOCK
slots 4 /work/config/heavy-lock/config.toml
budget 2.0 GiB HEAVY_LOCK_BUDGET
guard on /work/config/heavy-lock/config.toml
timeout off default
history /history HEAVY_LOCK_HISTORY
idle 30s /work/config/heavy-lock/config.toml
steps off default
needs docker build: 6.0 GiB /work/config/heavy-lock/config.toml
needs make: alone /work/config/heavy-lock/config.toml

ok CI is not set
ok the lock can be written
ok the history can be written
ok the settings file is sound
ok a lock that another process holds is reported
ok a waiter hears its bell
ok a holder's death is seen .*
ok a child process can be found and measured
ok the guard can see .*
ok the shims in /work/my shims run this build
ok they come before their real programs on PATH
ok the login shell .*bash has the shims too
$`, strings.Join(lines, "\n"))
}

func TestWhatIsNoFaultToTheDoctor(t *testing.T) {
	for name, change := range map[string]func(p patient){
		"no shims":                   func(p patient) { p.set("PATH=" + p.plainPath()) },
		"no settings file":           func(p patient) { require.NoError(p.T, os.Remove(p.In(settingsFile))) },
		"no history":                 func(p patient) { p.set("HEAVY_LOCK_HISTORY=off") },
		"no folder yet":              func(p patient) { p.set("HEAVY_PROCESS_LOCK=" + p.In("not/yet/lock")) },
		"a shell that it cannot ask": func(p patient) { p.set("SHELL=/usr/bin/nu") },
		"a held lock":                func(p patient) { p.holder() },
		"a login shell that prints, reads, and leaves a daemon": func(p patient) {
			p.Write("home/.bash_profile", p.Read("home/.bash_profile")+"\necho PATH=/usr/bin; echo oops >&2; read answer; sleep 30 &")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPatient(t)
			change(p)
			require.NotContains(t, p.Start(p.doctor).Exits(0).Stdout.String(), "FAIL")
		})
	}
}

func TestEachFaultThatTheDoctorFinds(t *testing.T) {
	readOnly := func(p patient, folder string) {
		require.NoError(p.T, os.MkdirAll(folder, 0o777))
		p.chmod(folder, 0o555)
		locktest.Unprivileged(p.doctor)
	}
	for want, spoil := range map[string]func(p patient){
		`CI is set.*\n.*unset CI`: func(p patient) { p.set("CI=false") },
		`the lock .* cannot be written: .*permission denied\n.*sandbox`:                  func(p patient) { readOnly(p, p.Folder()) },
		`the lock .* is a folder\n.*HEAVY_PROCESS_LOCK`:                                  func(p patient) { p.set("HEAVY_PROCESS_LOCK=" + p.Dir) },
		`the history cannot be written: .*permission denied\n`:                           func(p patient) { readOnly(p, p.History()) },
		`.*config.toml: slots takes a whole number.*\n`:                                  func(p patient) { p.Write(settingsFile, "slots = 0") },
		`.*does not know: slot\n`:                                                        func(p patient) { p.Write(settingsFile, "slot = 2") },
		`HEAVY_LOCK_CONFIG names .*, which does not exist\n`:                             func(p patient) { p.set("HEAVY_LOCK_CONFIG=" + p.In("typo")) },
		`HEAVY_LOCK_TIMEOUT takes .*\n`:                                                  func(p patient) { p.set("HEAVY_LOCK_TIMEOUT=soon") },
		`.* are another build: job\n.*heavy-lock --shim '.*my shims' --add 'job test'\n`: func(p patient) { p.Run("rm", "-f", "my shims/job") },
		`.* is damaged\n.*--shim again`:                                                  func(p patient) { p.Write("my shims/.heavy-lock-shims.json", "{") },
		`these programs come before their shims on PATH: .*/job\n.*export PATH=`: func(p patient) {
			p.set("PATH=" + p.plainPath() + ":" + p.In("my shims"))
		},
		`.*my shims/job is not a shim any more.*\n`: func(p patient) { // reached only through a link
			p.Run("sh", "-c", `mkdir bin && ln -s "../my shims/job" bin/job && chmod u+w bin/job && echo >>"my shims/job"`)
			p.set("PATH=" + p.In("bin") + ":" + p.plainPath())
		},
		`the login shell .* does not have .*my shims on PATH\n.*home/.bash_profile: export PATH=`: func(p patient) {
			p.Write("home/.bash_profile", `echo "`+p.In("my shims")+`:$PATH"`)
		},
		`the login shell .* finds these before their shims: .*/job\n`: func(p patient) {
			p.Write("home/.bash_profile", "PATH='"+p.plainPath()+":"+p.In("my shims")+"'")
		},
		`the login shell .* it ended without running its command\n`:     func(p patient) { p.Write("home/.bash_profile", "exit 0") },
		`the login shell .* without a temporary file: .*\n.*TMPDIR`:     func(p patient) { p.set("TMPDIR=" + p.In("none")) },
		`the login shell /no/bash did not give its PATH: .*\n`:          func(p patient) { p.set("SHELL=/no/bash") },
		`the shim .*/lost has no rule, .*\n.*rm -f`:                     func(p patient) { p.Run("cp", "my shims/job", "my shims/lost") },
		`PATH names .*/my shims with a literal ~, .*\n.*export PATH='/`: func(p patient) { p.set("HOME="+p.Dir, "PATH=~/my shims:"+p.plainPath()) },
	} {
		t.Run(want, func(t *testing.T) {
			p := newPatient(t)
			spoil(p)
			report := p.Start(p.doctor).Exits(1).Stdout.String()
			require.Regexp(t, "\nFAIL  "+want, report)
			require.Equal(t, 1, strings.Count(report, "FAIL"), report)
		})
	}
}

func TestALoginShellThatHangsIsEnded(t *testing.T) {
	p := newPatient(t)
	p.Write("home/.bash_profile", "trap '' TERM; sleep 600 & echo $! >child; wait")
	require.Contains(t, p.Start(p.doctor).Exits(1).Stdout.String(), "did not give its PATH: it had not ended after 10s")
	p.awaitEnd(p.AwaitPID("child"))
}
