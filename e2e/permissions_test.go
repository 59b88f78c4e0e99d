//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// When the tests run as root, these have two real users, as sudo makes. For
// anyone else, file modes stand in for the second owner.

func (s sandbox) asUser(args ...string) *exec.Cmd { return locktest.Unprivileged(s.wrapped(args...)) }

func (s sandbox) asSudo() *exec.Cmd {
	return s.Command("sh", "-c", `umask 077; exec heavy-lock -- "$@"`, "sh")
}

func (s sandbox) chmod(path string, mode fs.FileMode) { require.NoError(s.T, os.Chmod(path, mode)) }

func (s sandbox) killedSudoHolder() {
	p := s.holding(s.asSudo())
	p.Signal(syscall.SIGKILL)
	p.Wait()
	s.chmod(s.Path, 0o444)
	s.chmod(s.Path+".gate", 0o444)
}

func TestAUserWaitsInLineBehindSudo(t *testing.T) {
	s := parallel(t)
	holder := s.holding(s.asSudo())
	cmd := s.asSudo()
	cmd.Args = append(cmd.Args, "true")
	killed := s.waiting(cmd)
	user := s.waiting(s.asUser("echo", "user"))
	require.Contains(t, s.Run("heavy-lock", "--status").Stdout.String(), "echo user")
	killed.Signal(syscall.SIGKILL)
	killed.Wait()
	holder.Signal(syscall.SIGKILL)
	user.Exits(0)
	s.RequireClean()
}

func TestAUserRecoversFromWhatSudoLeft(t *testing.T) {
	s := parallel(t)
	s.killedSudoHolder()
	s.Start(s.asUser("true")).Exits(0)
	s.RequireClean()
}

func TestAReadOnlyFolderIsAnErrorWithNothingLost(t *testing.T) {
	s := parallel(t)
	refused := func() {
		s.chmod(s.Folder(), 0o555)
		p := s.Start(s.asUser("echo", "ran")).Exits(1)
		require.Regexp(t, "^heavy-lock: cannot take the lock \\Q"+s.Path+"\\E: .*permission denied; .*set HEAVY_PROCESS_LOCK.*\n$", p.Stderr.String())
		require.Empty(t, p.Stdout.String())
		s.chmod(s.Folder(), 0o777)
	}
	refused()
	s.RequireClean()

	s.killedSudoHolder()
	record := s.Read(s.Path)
	refused()
	require.Equal(t, record, s.Read(s.Path))
	require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
}

func TestAReleaseThatFailsKeepsTheCommandsExitCode(t *testing.T) {
	s := parallel(t)
	p := s.holding(s.asUser())
	s.chmod(s.Folder(), 0o555)
	require.Contains(t, p.Finish().Stderr.String(), "heavy-lock: cannot release the lock")
	s.chmod(s.Folder(), 0o777)
	s.Start(s.asUser("true")).Exits(0)
	s.RequireClean()
}

func TestAnUnreadableFileIsLeftWhole(t *testing.T) {
	s := parallel(t)
	for _, path := range []string{s.Path, s.Path + ".gate"} {
		s.Write(path, "data")
		s.chmod(path, 0)
		require.Contains(t, s.Start(s.asUser("true")).Exits(1).Stderr.String(), path+": permission denied")
		require.Equal(t, []string{filepath.Base(path)}, s.Files())
		require.NoError(t, os.Remove(path))
	}
}

func TestAWaiterThatCannotGetATicketPolls(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	require.NoError(t, os.Mkdir(s.Path+".queue", 0o555))
	p := s.waiting(s.asUser("true"))
	holder.Finish()
	p.Exits(0)
	s.RequireClean()
}

// Creating files by name needs no right to list the folder.
func TestTheFolderIsNeverListed(t *testing.T) {
	s := parallel(t)
	s.killedSudoHolder()
	s.chmod(s.Folder(), 0o333)
	s.Start(s.asUser("true")).Exits(0)
	s.chmod(s.Folder(), 0o777)
	s.RequireClean()
}

// Under umask 077, root's new gate and line are closed to others until the chmod.
func TestWhatSudoHasNotYetOpenedUpShutsNobodyOut(t *testing.T) {
	s := parallel(t)
	require.NoError(t, os.WriteFile(s.Path+".gate", nil, 0))
	require.NoError(t, os.Mkdir(s.Path+".queue", 0))
	s.Start(s.asUser("true")).Exits(0)
	s.RequireClean()
}

func TestSudosFirstRunLeavesTheHomeToItsUser(t *testing.T) {
	s := parallel(t)
	s.Start(locktest.Unprivileged(s.Command("mkdir", "home"))).Exits(0)
	home := []string{"HEAVY_PROCESS_LOCK=", "HOME=" + s.In("home")}
	s.holding(locktest.With(s.asSudo(), home...)).Finish()
	s.Start(locktest.With(s.asUser("touch", "home/.cache/mine"), home...)).Exits(0)
}
