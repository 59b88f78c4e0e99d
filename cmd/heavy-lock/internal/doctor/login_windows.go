package doctor

import "github.com/heavylock/heavy-lock/internal/command/shim"

// checkLoginShell has nothing to check: Windows has no login shell.
func checkLoginShell([]shim.Folder, string) []finding { return nil }
