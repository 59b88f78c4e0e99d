package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/shim"
)

// checkShims checks each folder of shims on a PATH, and then the login shell.
func checkShims(pathList string) (findings []finding) {
	folders := shim.Survey(pathList)
	if len(folders) == 0 {
		return []finding{{what: "PATH has no shims, so only commands that you wrap take the lock"}}
	}
	own, err := shim.OwnProgram()
	if err != nil {
		return []finding{{what: "the shims cannot be compared with this build: " + err.Error(), fix: "make heavy-lock readable"}}
	}
	var sound []shim.Folder
	for _, folder := range folders {
		if folder.Err != nil {
			cause, fix, _ := strings.Cut(folder.Err.Error(), "; ")
			findings = append(findings, finding{what: cause, fix: cmp.Or(fix, "make it readable")})
			continue
		}
		sound = append(sound, folder)
		findings = append(findings, checkBuild(folder, own), checkOrder(folder, pathList))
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
