//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// An account is a fresh home folder with an awkward name, and a user's shell.
type account struct {
	sandbox
	home    string
	shell   string
	program string // the installed heavy-lock
}

func newAccount(s sandbox, shell string) account {
	locktest.Need(s.T, shell)
	a := account{sandbox: s, home: s.In("it's my home"), program: filepath.Join(locktest.Bin(), "heavy-lock")}
	a.shell, _ = exec.LookPath(shell)
	require.NoError(s.T, os.MkdirAll(a.home, 0o777))
	s.Write("tools/cargo", "#!/bin/sh\necho \"${HEAVY_PROCESS_LOCK_ID:+locked}\"\n")
	s.chmod(s.In("tools/cargo"), 0o755)
	return a
}

// command has no variable of ours, so it finds every file through HOME.
func (a account) command(name string, args ...string) *exec.Cmd {
	cmd := a.Command(name, args...)
	cmd.Env = []string{"HOME=" + a.home, "SHELL=" + a.shell, "TERM=dumb", "PATH=" + a.plainPath()}
	return cmd
}

func (a account) plainPath() string {
	return filepath.Dir(a.program) + ":" + a.In("tools") + ":/usr/bin:/bin"
}

func (a account) setUp(args ...string) string {
	return a.Start(a.command(a.program, append([]string{"--setup"}, args...)...)).Exits(0).Stdout.String()
}

func (a account) at(name string) string { return filepath.Join(a.home, name) }

// files describes each file in the home folder.
func (a account) files() map[string]string {
	all := map[string]string{}
	require.NoError(a.T, filepath.Walk(a.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			stat := info.Sys().(*syscall.Stat_t)
			all[strings.TrimPrefix(path, a.home+"/")] = fmt.Sprintf("%v %d:%d %.500q", info.Mode(), stat.Uid, stat.Gid, a.Read(path))
		}
		return err
	}))
	return all
}

// requireLocksInNewShells runs a real go test in a new terminal and in a login shell, and the doctor there too.
func (a account) requireLocksInNewShells() {
	a.Write("go.mod", "module example.com/app\n\ngo 1.23.0\n")
	a.Write("app_test.go", `package app
		import ("os"; "testing")
		func Test(t *testing.T) { if os.Getenv("HEAVY_PROCESS_LOCK_ID") == "" { t.Fail() } }`)
	cache := strings.TrimSpace(a.Run("go", "env", "GOCACHE").Stdout.String())
	for _, flag := range []string{"-i", "-l"} {
		// A system's profile may reset PATH for a login shell, so the test's own folders are added back, last.
		script := `export PATH="$PATH:$PLAIN"; go test -vet=off -count=1 . && heavy-lock --doctor`
		cmd := locktest.With(a.command(a.shell, flag, "-c", script), "GOCACHE="+cache, "GOTOOLCHAIN=local", "PLAIN="+a.plainPath())
		require.Contains(a.T, a.Start(cmd).Exits(0).Stdout.String(), "has the shims too")
	}
}

func (a account) installGo() {
	root := strings.TrimSpace(a.Run("go", "env", "GOROOT").Stdout.String())
	require.NoError(a.T, os.Symlink(root+"/bin/go", a.In("tools/go")))
}

// mage real does the same for zsh and fish.
func TestSetupIsAllThatItTakesInBash(t *testing.T) { setUpAndRemove(t, "bash") }

func setUpAndRemove(t *testing.T, shell string) {
	a := newAccount(parallel(t), shell)
	a.installGo()
	said := a.setUp()
	require.Contains(t, said, `"allowWrite": ["`+a.at(".cache")+`", "`+a.at(".local/state/heavy-lock")+`"]`)
	require.DirExists(t, a.at(".local/state/heavy-lock"))
	require.Equal(t, "slots = 4\nguard = true\nidle = \"30s\"\n", a.Read(a.at(".config/heavy-lock/config.toml")))

	written := rig.Snapshot(t, a.at(".heavy-shims/go"))
	before := a.files()
	require.NotRegexp(t, "Wrote|Added|Made", a.setUp())
	require.Equal(t, before, a.files())
	require.Equal(t, written, rig.Snapshot(t, a.at(".heavy-shims/go")))

	a.requireLocksInNewShells()
	require.Contains(t, a.setUp("--remove"), "Kept the history in "+a.at(".local/state/heavy-lock"))
	for _, name := range []string{".bashrc", ".profile", ".bash_profile", ".zshrc", ".zprofile", ".config/fish/config.fish"} {
		require.NoFileExists(t, a.at(name))
	}
	require.NoDirExists(t, a.at(".heavy-shims"))
	require.FileExists(t, a.at(".config/heavy-lock/config.toml"))
}

func TestSetupKeepsAShellFileAsItsOwnerSavedIt(t *testing.T) {
	for name, content := range map[string]string{
		"plain": "a=1\n", "empty": "", "no last line break": "a=1", "CRLF": "a=1\r\n", "CRLF and no last break": "a=1\r\nb=2", "Latin-1": "# caf\xe9\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(parallel(t), "bash")
			a.Write(a.at(".profile"), content)
			a.Write(a.at("dotfiles/bashrc"), content)
			a.chmod(a.at("dotfiles/bashrc"), 0o640)
			_ = os.Chown(a.at("dotfiles/bashrc"), 1234, 1234) // if this user may
			require.NoError(t, os.Symlink("dotfiles/bashrc", a.at(".bashrc")))
			before := a.files()

			a.setUp()
			require.NoFileExists(t, a.at(".bash_profile"))
			edited := a.Read(a.at("dotfiles/bashrc"))
			require.True(t, strings.HasPrefix(edited, content))
			require.Regexp(t, `(^|\n)export PATH=.*\n$`, edited)
			require.Equal(t, strings.Contains(content, "\r"), strings.HasSuffix(edited, "\r\n"))

			a.setUp("--remove")
			after := a.files()
			delete(after, ".config/heavy-lock/config.toml")
			require.Equal(t, before, after)
		})
	}
}

func TestRemoveKeepsWhatTheUserAddedLater(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.Write(a.at(".bashrc"), "a=1")
	a.setUp()
	for _, name := range []string{".bashrc", ".profile"} {
		a.Write(a.at(name), a.Read(a.at(name))+"b=2\n")
	}
	a.Write(a.at(".heavy-shims/mine"), "mine")
	a.Start(a.command(a.program, "--shim", a.at(".heavy-shims"), "--add", "just test")).Exits(0)
	a.shell = "/bin/tcsh" // which the user has changed to since
	require.Contains(t, a.setUp("--remove"), "--add 'just test'\n")
	require.Equal(t, "a=1\nb=2\n", a.Read(a.at(".bashrc")))
	require.Equal(t, "b=2\n", a.Read(a.at(".profile")))
	left, _ := filepath.Glob(a.at(".heavy-shims/*"))
	require.Equal(t, []string{a.at(".heavy-shims/mine")}, left)
}

func TestSetupPrintsWhatItCannotWriteAndGoesOn(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.chmod(a.home, 0o777)
	a.Write(a.at(".bashrc"), "a=1\n")
	a.chmod(a.at(".bashrc"), 0o444)
	said := a.Start(locktest.Unprivileged(a.command(a.program, "--setup"))).Exits(0).Stdout.String()
	require.Regexp(t, `Could not change .*/.bashrc: permission denied. Add this line at its end yourself:\n  export PATH=`, said)
	require.Equal(t, "a=1\n", a.Read(a.at(".bashrc")))
	require.FileExists(t, a.at(".profile"))

	a.shell = "/bin/tcsh"
	require.Contains(t, a.setUp(), "\n  setenv PATH ")
}

func TestSetupAddsOnlyTheSettingsThatAreMissing(t *testing.T) {
	utf16 := func(ascii string) string { return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }
	for before, after := range map[string]string{
		"# mine\nSlots = 1\nidle = 'off'\n[needs]\nmake = '1G'": "guard = true\n# mine\nSlots = 1\nidle = 'off'\n[needs]\nmake = '1G'",
		"\ufeffslots = 2\r\nguard = false\r\n":                  "\ufeffidle = \"30s\"\r\nslots = 2\r\nguard = false\r\n",
		utf16("slots = 2\r\nidle = 9\r\n"):                      utf16("guard = true\r\nslots = 2\r\nidle = 9\r\n"),
	} {
		t.Run("", func(t *testing.T) {
			a := newAccount(parallel(t), "bash")
			file := a.at(".config/heavy-lock/config.toml")
			a.Write(file, before)
			a.Start(locktest.With(a.command(a.program, "--setup"), "CI=true", "HEAVY_LOCK_SLOTS=3", "HEAVY_LOCK_GUARD=1")).Exits(0)
			require.Equal(t, after, a.Read(file))
		})
	}
}

func TestSetupChangesNothingIfTheSettingsDoNotParse(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.Write(a.at(".config/heavy-lock/config.toml"), "slots = = 4")
	before := a.files()
	require.Contains(t, a.Start(a.command(a.program, "--setup")).Exits(2).Stderr.String(), "line 1")
	require.Equal(t, before, a.files())
}

func TestEachFixOfTheDoctorsForShimsWorks(t *testing.T) {
	for want, spoil := range map[string]func(a account){
		"lacks their usual rules: zig":       func(a account) { a.Run("cp", "tools/cargo", "tools/zig") },
		"are missing, or are another build":  func(a account) { a.Run("rm", "-f", a.at(".heavy-shims/cargo")) },
		"cargo is not a shim any more":       func(a account) { a.Run("ln", "-sf", a.In("tools/cargo"), a.at(".heavy-shims/cargo")) },
		"has no rule, so its program cannot": func(a account) { a.Run("cp", a.at(".heavy-shims/cargo"), a.at(".heavy-shims/lost")) },
		"PATH lacks the shims in":            nil,
	} {
		t.Run(want, func(t *testing.T) {
			a := newAccount(parallel(t), "bash")
			a.setUp()
			prelude := ""
			if spoil != nil {
				spoil(a)
				prelude = ". ~/.profile; "
			}
			report := a.Start(a.command(a.shell, "-c", prelude+"heavy-lock --doctor")).Exits(1).Stdout.String()
			fix := regexp.MustCompile(`\nFAIL  .*` + want + `.*\n +fix: (?:.* run: )?(.*)`).FindStringSubmatch(report)
			require.NotNil(t, fix, report)
			a.Start(a.command(a.shell, "-c", prelude+fix[1]+"; heavy-lock --doctor")).Exits(0)
		})
	}
}
