package doctor

import (
	"fmt"
	"os"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// checkShims checks each folder of shims on a PATH, and then the login shell.
func checkShims(pathList string) (findings []finding) {
	folders := shim.Survey(pathList)
	for _, path := range shim.Unexpanded(pathList, os.Getenv(settings.EnvHome)) {
		if !(shim.Folder{Path: path}).IsAmong(folders) {
			findings = append(findings, finding{
				what: "PATH names " + path + " with a literal ~, which bash expands, but sh and most programs do not",
				fix:  "in place of the line with the ~, write: " + shim.PathLine(path),
			})
		}
	}
	if len(folders) == 0 && len(findings) == 0 {
		return []finding{{what: "PATH has no shims, so only commands that you wrap take the lock"}}
	}
	own, err := shim.OwnProgram()
	if err != nil {
		return []finding{{what: "the shims cannot be compared with this build: " + err.Error(), fix: "make heavy-lock readable"}}
	}
	var sound []shim.Folder
	for _, folder := range folders {
		if folder.Err != nil {
			findings = append(findings, failure("", folder.Err, "make it readable"))
			continue
		}
		sound = append(sound, folder)
		findings = append(findings, checkBuild(folder, own), checkOrder(folder, pathList))
		for _, path := range folder.WithoutRules() {
			findings = append(findings, finding{
				what: "the shim " + path + " has no rule, so its program cannot run",
				fix:  "delete it, and add its rule again with: heavy-lock --shim " + shim.Quote(folder.Path) + " --add RULE",
			})
		}
	}
	return append(findings, checkLoginShell(sound, pathList)...)
}

func checkBuild(folder shim.Folder, own []byte) finding {
	stale := folder.Stale(own)
	if len(stale) == 0 {
		return finding{what: "the shims in " + folder.Path + " are this build"}
	}
	return finding{
		what: fmt.Sprintf("these shims in %s are missing, or are another build: %s", folder.Path, strings.Join(stale, ", ")),
		fix:  "heavy-lock --shim " + shim.Quote(folder.Path),
	}
}

func checkOrder(folder shim.Folder, pathList string) finding {
	bypassed := folder.Bypassed(pathList)
	if len(bypassed) == 0 {
		return finding{what: "they come before their real programs on PATH"}
	}
	return finding{
		what: "these programs come before their shims on PATH: " + strings.Join(bypassed, ", "),
		fix:  "run this after whatever else changes PATH: " + shim.PathLine(folder.Path),
	}
}
