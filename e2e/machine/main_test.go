//go:build linux && machine

// Package machine lets memory really run out. Its tests run only in the small virtual
// machine of "mage machine", where this binary is also init, and each program that they wrap.
package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) {
	switch {
	case os.Getpid() == 1:
		boot()
	case filepath.Base(os.Args[0]) == "job":
		job(os.Args[1], os.Args[2:])
	case os.Getenv("IN_SMALL_MACHINE") == "":
		log.Fatal("these tests use up all memory, so they run only through: mage machine")
	default:
		locktest.Main(m)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// boot is init: it runs the tests, says how they ended, and turns the machine off.
func boot() {
	for _, mount := range [][2]string{{"devtmpfs", "/dev"}, {"proc", "/proc"}, {"tmpfs", "/tmp"}, {"sysfs", "/sys"}, {"cgroup2", cgroups}} {
		must(os.MkdirAll(mount[1], 0o755))
		must(unix.Mount(mount[0], mount[1], mount[0], 0, ""))
	}
	must(os.WriteFile(cgroups+"/cgroup.subtree_control", []byte("+memory"), 0))
	must(os.Symlink("tests", "/bin/job"))
	tests := exec.Command("/bin/tests", "-test.v")
	tests.Env = []string{"IN_SMALL_MACHINE=1", "PATH=/bin", "LOCKTEST_BIN=/bin"}
	tests.Stdout = os.Stdout
	tests.Stderr = os.Stdout
	must(tests.Start())
	var status unix.WaitStatus
	for pid := 0; pid != tests.Process.Pid; {
		pid, _ = unix.Wait4(-1, &status, 0, nil) // which collects orphans too
	}
	fmt.Println("the tests exited with code", status.ExitStatus())
	_ = unix.IoctlSetInt(1, unix.TCSBRK, 1) // waits until the console has it all
	must(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

// job is a program that takes memory. args[0] is how many MiB.
func job(role string, args []string) {
	switch role {
	case "editor": // keeps them until its input ends
		grow(args[0])
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1))
	case "build": // the history knows it by one name, whatever it takes
		grow(os.Getenv("MIB"))
		time.Sleep(3 * time.Second)
	case "watcher": // does nothing until its input ends, and is then a build
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1))
		job("build", nil)
	case "sudo": // is a build that only root may signal, if this program is setuid
		must(syscall.Setuid(0))
		job("build", nil)
	case "output": // locks args, as sh.OutputLocked would under magehelpers.Do
		err := heavylock.Do(context.Background(), heavylock.Options{}, func(ctx context.Context) error {
			cmd := exec.Command(args[0], args[1:]...)
			cmd.Stdout = io.Discard // through a pipe, so that Run outlasts the first process
			return heavylock.Run(ctx, heavylock.Options{}, cmd)
		})
		fmt.Println(err)
	case "workers": // has several builds at once, and fails if one does
		var workers []*exec.Cmd
		count, err := strconv.Atoi(cmp.Or(os.Getenv("WORKERS"), "4"))
		must(err)
		for range count {
			worker := exec.Command("job", "build")
			must(worker.Start())
			workers = append(workers, worker)
		}
		var failures []error
		for _, worker := range workers {
			failures = append(failures, worker.Wait())
		}
		must(errors.Join(failures...))
	}
}

// grow takes some MiB, at 100 a second. The emulated processor makes each look at
// /proc many times slower than a real one would, and leaves growth nearly as fast.
func grow(mebibytes string) {
	n, err := strconv.Atoi(mebibytes)
	must(err)
	memory, err := unix.Mmap(-1, 0, n<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	must(err)
	pace := time.Tick(10 * time.Millisecond)
	for mebibyte := range slices.Chunk(memory, 1<<20) {
		<-pace
		for i := 0; i < len(mebibyte); i += 4096 {
			mebibyte[i] = 1
		}
	}
}
