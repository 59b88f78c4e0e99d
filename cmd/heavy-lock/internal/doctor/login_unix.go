//go:build unix

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/command/shim"
)

// loginPatience allows for a profile that starts a version manager.
const loginPatience = 10 * time.Second

// checkLoginShell checks that a login shell, in which some agents run each command,
// finds the shims first too.
func checkLoginShell(folders []shim.Folder, pathList string) (findings []finding) {
	if len(folders) == 0 {
		return nil
	}
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	name := "the login shell " + shell
	if dialectOf(shell) == unknownDialect {
		return []finding{{what: name + " cannot be asked for its PATH, so see for yourself that it has the shims first"}}
	}
	answer, err := os.CreateTemp("", "heavy-lock-doctor")
	if err != nil {
		return []finding{{
			what: fmt.Sprintf("%s cannot be asked without a temporary file: %v", name, err),
			fix:  "set TMPDIR to a folder that can be written",
		}}
	}
	_ = answer.Close()
	defer func() { _ = os.Remove(answer.Name()) }()

	// It must find them by itself: an agent that a desktop starts does not have our PATH.
	loginPath, err := askLoginShell(shell, strings.Join(shim.Without(pathList), ":"), answer.Name())
	if err != nil {
		return []finding{{
			what: fmt.Sprintf("%s did not give its PATH: %v", name, err),
			fix:  "make " + shim.Quote(shell) + " -l end by itself, with no terminal and no input; see " + profileOf(shell),
		}}
	}
	theirs := shim.Survey(loginPath)
	for _, folder := range folders {
		fix := "add this at the end of " + profileOf(shell) + ": " + pathLine(shell, folder.Path)
		switch bypassed := folder.Bypassed(loginPath); {
		case !folder.IsAmong(theirs):
			findings = append(findings, finding{what: name + " does not have " + folder.Path + " on PATH", fix: fix})
		case len(bypassed) > 0:
			findings = append(findings, finding{what: name + " finds these before their shims: " + strings.Join(bypassed, ", "), fix: fix})
		}
	}
	if len(findings) == 0 {
		return []finding{{what: name + " has the shims too"}}
	}
	return findings
}

// askLoginShell returns the PATH that a login shell gives its commands. The answer
// comes in a file, so that nothing that a profile prints can pass for it.
func askLoginShell(shell, startingPath, answerFile string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), loginPatience)
	defer cancel()
	// Each dialect can run this line.
	const question = `/bin/sh -c 'printf %s "$PATH" >"$HEAVY_LOCK_DOCTOR_ANSWER"'`
	cmd := exec.CommandContext(ctx, shell, "-l", "-c", question)
	if dialectOf(shell) == cshDialect { // which refuses -l beside any other flag
		cmd.Args = []string{shell, "-l"}
		cmd.Stdin = strings.NewReader(question + "\n")
		cmd.WaitDelay = time.Second
	}
	cmd.Env = append(os.Environ(), "PATH="+startingPath, "HEAVY_LOCK_DOCTOR_ANSWER="+answerFile)
	// In its own session it cannot take the terminal, and can be ended with its children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	runErr := cmd.Run()
	if ctx.Err() != nil {
		return "", fmt.Errorf("it had not ended after %v", loginPatience)
	}
	pathList, err := os.ReadFile(answerFile)
	if len(pathList) == 0 {
		return "", cmp.Or(runErr, err, errors.New("it ended without running its command"))
	}
	return string(pathList), nil
}

// A dialect is a kind of shell, as far as asking it and setting its PATH go.
type dialect int

const (
	unknownDialect dialect = iota // such as nushell's
	shDialect                     // fish's too
	cshDialect
)

func dialectOf(shell string) dialect {
	switch filepath.Base(shell) {
	case "sh", "ash", "dash", "bash", "ksh", "mksh", "zsh", "fish":
		return shDialect
	case "csh", "tcsh":
		return cshDialect
	}
	return unknownDialect
}

// pathLine returns the line with which a shell puts a folder first on PATH.
func pathLine(shell, folder string) string {
	if dialectOf(shell) == cshDialect {
		return "setenv PATH " + shim.Quote(folder) + `:"$PATH"`
	}
	return shim.PathLine(folder)
}

// profileOf names the file that a shell reads when it is a login shell.
func profileOf(shell string) string {
	switch filepath.Base(shell) {
	case "zsh":
		return "~/.zprofile"
	case "tcsh", "csh":
		return "~/.login"
	case "fish":
		return "~/.config/fish/config.fish"
	case "bash":
		// Bash reads only the first of these, so a new .bash_profile would hide a .profile.
		for _, name := range []string{".bash_profile", ".bash_login", ".profile"} {
			if _, err := os.Stat(filepath.Join(os.Getenv("HOME"), name)); err == nil {
				return "~/" + name
			}
		}
		return "~/.bash_profile"
	}
	return "~/.profile"
}
