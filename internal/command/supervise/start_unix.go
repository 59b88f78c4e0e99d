//go:build unix

package supervise

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

const (
	shell = "/bin/sh"
	// defaultPath stands in when PATH is unset, as after env -i.
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// start runs what a shell would run for argv, and returns its pid.
func start(argv []string, t terminal, foreground bool) (int, error) {
	path, err := find(argv[0])
	if err != nil {
		return 0, err
	}
	attr := &syscall.ProcAttr{
		Env: os.Environ(),
		// Inherited descriptors above these, such as make's jobserver, pass
		// through because they are not marked close-on-exec.
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: foreground, Ctty: int(t)},
	}
	dieWithParent(attr.Sys)
	pid, err := syscall.ForkExec(path, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) && isText(path) { // a script with no #! line
		return syscall.ForkExec(shell, append([]string{"sh", "--", path}, argv[1:]...), attr)
	}
	return pid, err
}

// find searches PATH. Unlike exec.LookPath it accepts a relative entry, and
// says so when the program is there but cannot be run.
func find(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	cause := exec.ErrNotFound
	for path, err := range Candidates(name) {
		if err == nil {
			return path, nil
		}
		cause = err
	}
	return "", cause
}

// Candidates yields each file on PATH that has a program's name, with an error
// if it cannot be run.
func Candidates(name string) iter.Seq2[string, error] {
	folders, set := os.LookupEnv("PATH")
	if !set {
		folders = defaultPath
	}
	return func(yield func(string, error) bool) {
		for _, folder := range strings.Split(folders, ":") {
			path := cmp.Or(folder, ".") + "/" + name
			if info, err := os.Stat(path); err == nil && !info.IsDir() && !yield(path, runnable(path)) {
				return
			}
		}
	}
}

func runnable(path string) error {
	if _, err := exec.LookPath(path); err != nil {
		return syscall.EACCES
	}
	return nil
}

// Become replaces this process with the program at the path argv[0]. It returns
// only if that cannot start.
func Become(argv []string) error {
	err := syscall.Exec(argv[0], argv, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) && isText(argv[0]) {
		return syscall.Exec(shell, append([]string{"sh", "--"}, argv...), os.Environ())
	}
	return err
}

// isText tells a script from a program for another machine.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 80)
	n, _ := file.Read(head)
	firstLine, _, _ := bytes.Cut(head[:n], []byte("\n"))
	return !bytes.Contains(firstLine, []byte{0})
}
