// Package setup does --setup, which prepares a user's account for coding agents, and
// --setup --remove, which undoes it. Each prints every change, and a second run makes none.
package setup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/shell"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

const shimFolderName = ".heavy-shims"

// ShimFolder returns where --setup writes the shims.
func ShimFolder(home string) string { return filepath.Join(home, shimFolderName) }

// An account is the user's files.
type account struct {
	out  io.Writer
	home string
}

func openAccount(out io.Writer) (account, error) {
	home := os.Getenv(settings.EnvHome)
	if !filepath.IsAbs(home) {
		return account{}, fmt.Errorf("--setup needs %s to name your home folder", settings.EnvHome)
	}
	return account{out: out, home: home}, nil
}

// say prints a line, and under it some lines for the user to copy.
func (a account) say(line string, toCopy ...string) {
	fmt.Fprintln(a.out, text.Escape(line))
	for _, each := range toCopy {
		fmt.Fprintln(a.out, "  "+text.Escape(each))
	}
}

// Run sets the account up. A file of the user's that cannot be written is no error: it prints
// what to add there, and goes on.
func Run(out io.Writer) error {
	a, err := openAccount(out)
	if err != nil {
		return err
	}
	policy, err := settings.Read(settings.WithoutCI(os.Getenv))
	if err != nil {
		return err
	}
	lockPath, err := request.Options{}.WithDefaults().LockPath()
	if err != nil {
		return err
	}

	if err := a.writeShims(); err != nil {
		return fmt.Errorf("cannot write the shims: %w", err)
	}
	a.addSettings()
	a.addPathLines()
	folders := []string{filepath.Dir(lockPath)}
	if policy.History != "" && policy.History != folders[0] {
		folders = append(folders, policy.History)
	}
	a.makeFolders(folders)
	a.printAgentLines(folders)
	a.say("Now open a new terminal, and run:", shim.OwnCommand()+" --doctor")
	return nil
}

func (a account) writeShims() error {
	folder := ShimFolder(a.home)
	change, err := shim.Install(folder, shim.Contents.WithUsual)
	switch {
	case errors.Is(err, shim.ErrNoRules):
		a.say("None of the usual heavy programs is installed, so there are no shims yet. Run this again when one is.")
		return nil
	case err != nil:
		return err
	case change.Wrote:
		a.say(fmt.Sprintf("Wrote shims into %s for: %s", folder, strings.Join(change.After.Programs(), ", ")))
	}
	for _, remark := range change.Remarks() {
		a.say(remark)
	}
	return nil
}

// recommended leaves steps out, since that makes tests which call a build tool wait, and time out.
var recommended = []struct{ key, value string }{{"slots", "4"}, {"guard", "true"}, {"idle", `"30s"`}}

// addSettings adds each recommended key that the settings file lacks.
func (a account) addSettings() {
	// A variable must not hide that the file has a key, or that it lacks one.
	inFile, _ := settings.Read(func(key string) string {
		if key == settings.EnvHome || key == settings.EnvConfig || key == "XDG_CONFIG_HOME" {
			return os.Getenv(key)
		}
		return ""
	})
	var lines []string
	for _, setting := range recommended {
		if inFile.Sources[setting.key] != settings.File {
			lines = append(lines, setting.key+" = "+setting.value)
		}
	}
	if len(lines) == 0 {
		return
	}
	_, err := editFile(inFile.File, func(data []byte, _ bool) ([]byte, bool) { return settings.Prepend(data, lines), true })
	if err != nil {
		a.say(fmt.Sprintf("Could not change %s: %v. Add these lines at its top yourself:", inFile.File, err), lines...)
		return
	}
	a.say("Added to "+inFile.File+":", lines...)
}

func (a account) addPathLines() {
	users := shell.Users()
	terminal, login := users.Files(a.home)
	if terminal == "" {
		a.say("Put this line, or its like, at the end of the files that "+users.Name()+" reads when it starts:", users.PathLine(ShimFolder(a.home)))
		return
	}
	for _, path := range slices.Compact([]string{terminal, login}) {
		changed, err := editFile(path, addPathLine)
		if err != nil {
			a.say(fmt.Sprintf("Could not change %s: %v. Add this line at its end yourself:", path, err), pathLine)
		} else if changed {
			a.say("Added to "+path+":", pathLine)
		}
	}
}

// makeFolders makes those that a sandbox must open, which on Linux it can do only if they exist.
func (a account) makeFolders(folders []string) {
	for _, folder := range folders {
		if _, err := os.Stat(folder); err == nil {
			continue
		}
		if err := safefile.MakeFolders(folder, 0o700); err != nil {
			a.say(fmt.Sprintf("Could not make %s: %v", folder, err))
		} else {
			a.say("Made " + folder)
		}
	}
}

// Remove takes the lines out of the shell's files, and deletes the shims.
func Remove(out io.Writer) error {
	a, err := openAccount(out)
	if err != nil {
		return err
	}
	files := shell.Users().EveryFile(a.home)
	slices.Sort(files)
	for _, path := range slices.Compact(files) {
		changed, err := editFile(path, removePathLine)
		if err != nil {
			a.say(fmt.Sprintf("Could not change %s: %v. Delete this line yourself, if it is there:", path, err), pathLine)
		} else if changed {
			a.say("Took the line out of " + path)
		}
	}

	folder := ShimFolder(a.home)
	had, err := shim.Uninstall(folder)
	if err != nil {
		return fmt.Errorf("cannot delete the shims: %w", err)
	}
	if len(had.Programs()) > 0 {
		a.say("Deleted the shims in " + folder + ". A terminal that is open may need: hash -r")
	}
	if len(had.Rules) > 0 {
		again := shim.OwnCommand() + " --shim " + shim.Quote(folder) + " --add"
		for _, r := range had.Rules {
			again += " " + shim.Quote(r.String())
		}
		a.say("They had rules of your own, which this would bring back:", again)
	}

	policy, _ := settings.Read(settings.WithoutCI(os.Getenv)) // a bad setting must not stop anyone from leaving
	if policy.FileFound {
		a.say("Kept the settings in " + policy.File)
	}
	if policy.History != "" {
		a.say("Kept the history in " + policy.History)
	}
	return nil
}
