//go:build unix

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/shell"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// loginPatience allows for a profile that starts a version manager.
const loginPatience = 10 * time.Second

// checkLoginShell checks that a login shell, in which some agents run each command,
// finds the shims first too.
func checkLoginShell(folders []shim.Folder, pathList string) (findings []finding) {
	if len(folders) == 0 {
		return nil
	}
	login := shell.Users()
	name := "the login shell " + string(login)
	if login.Dialect() == shell.Unknown {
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

	_, profile := login.Files(os.Getenv(settings.EnvHome))
	// It must find them by itself: an agent that a desktop starts does not have our PATH.
	loginPath, err := askLoginShell(login, strings.Join(shim.Without(pathList), ":"), answer.Name())
	if err != nil {
		return []finding{{
			what: fmt.Sprintf("%s did not give its PATH: %v", name, err),
			fix:  "make " + shim.Quote(string(login)) + " -l end by itself, with no terminal and no input; see " + profile,
		}}
	}
	theirs := shim.Survey(loginPath)
	for _, folder := range folders {
		fix := "add this at the end of " + profile + ": " + login.PathLine(folder.Path)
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
func askLoginShell(login shell.Shell, startingPath, answerFile string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), loginPatience)
	defer cancel()
	// Each dialect can run this line.
	const question = `/bin/sh -c 'printf %s "$PATH" >"$HEAVY_LOCK_DOCTOR_ANSWER"'`
	cmd := exec.CommandContext(ctx, string(login), "-l", "-c", question)
	if login.Dialect() == shell.Csh { // which refuses -l beside any other flag
		cmd.Args = []string{string(login), "-l"}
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
