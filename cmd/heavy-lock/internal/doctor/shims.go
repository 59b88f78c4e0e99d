package doctor

import (
	"fmt"
	"os"
	"strings"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/setup"
	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/shell"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// checkShims checks each folder of shims on a PATH, and then the login shell.
func checkShims(pathList string) (findings []finding) {
	folders := shim.Survey(pathList)
	home := os.Getenv(settings.EnvHome)
	for _, path := range shim.Unexpanded(pathList, home) {
		if !(shim.Folder{Path: path}).IsAmong(folders) {
			findings = append(findings, finding{
				what: "PATH names " + path + " with a literal ~, which bash expands, but sh and most programs do not",
				fix:  "in place of the line with the ~, write: " + shim.PathLine(path),
			})
		}
	}
	if setUp := (shim.Folder{Path: setup.ShimFolder(home)}); len(findings) == 0 && setUp.Exists() && !setUp.IsAmong(folders) {
		findings = append(findings, finding{
			what: "PATH lacks the shims in " + setUp.Path + ", so commands from here take no lock unless you wrap them",
			fix:  "open a new terminal, and start any agent from there; or for this shell run: " + shell.Users().PathLine(setUp.Path),
		})
	}
	if len(folders) == 0 && len(findings) == 0 {
		return []finding{{what: "PATH has no shims, so only commands that you wrap take the lock"}}
	}
	var sound []shim.Folder
	for _, folder := range folders {
		if folder.Err != nil {
			findings = append(findings, failure("", folder.Err, "make it readable"))
			continue
		}
		sound = append(sound, folder)
		findings = append(findings, checkContents(folder)...)
		findings = append(findings, checkOrder(folder, pathList))
	}
	return append(findings, checkLoginShell(sound, pathList)...)
}

func checkContents(folder shim.Folder) (findings []finding) {
	faults, err := folder.Inspect()
	if err != nil {
		return []finding{{what: "the shims cannot be compared with this build: " + err.Error(), fix: "make heavy-lock readable"}}
	}
	refresh := shim.OwnCommand() + " " + faults.Refresh
	if len(faults.Stale) > 0 {
		findings = append(findings, finding{
			what: fmt.Sprintf("these shims in %s are missing, or are another build: %s", folder.Path, strings.Join(faults.Stale, ", ")),
			fix:  refresh,
		})
	}
	if len(faults.Unshimmed) > 0 {
		findings = append(findings, finding{
			what: fmt.Sprintf("these programs are installed, and %s lacks their usual rules: %s", folder.Path, strings.Join(faults.Unshimmed, ", ")),
			fix:  refresh,
		})
	}
	for _, path := range faults.Displaced {
		findings = append(findings, finding{
			what: path + " is not a shim any more; if it is your only copy of that program, install the program again after this fix",
			fix:  "rm -f " + shim.Quote(path) + "; " + refresh,
		})
	}
	for _, path := range faults.WithoutRules {
		findings = append(findings, finding{
			what: "the shim " + path + " has no rule, so its program cannot run",
			fix:  "rm -f " + shim.Quote(path),
		})
	}
	if len(findings) == 0 {
		return []finding{{what: "the shims in " + folder.Path + " run this build"}}
	}
	return findings
}

func checkOrder(folder shim.Folder, pathList string) finding {
	bypassed := folder.Bypassed(pathList)
	if len(bypassed) == 0 {
		return finding{what: "they come before their real programs on PATH"}
	}
	return finding{
		what: "these programs come before their shims on PATH: " + strings.Join(bypassed, ", "),
		fix:  "run this after whatever else changes PATH: " + shell.Users().PathLine(folder.Path),
	}
}
