package setup

import (
	_ "embed"
	"encoding/json"
	"strings"
)

// agentsText is what a coding agent needs to know. docs/agents.md shows it too.
//
//go:embed agents.txt
var agentsText string

// printAgentLines says what to put in each agent's own files, which --setup never edits.
func (a account) printAgentLines(folders []string) {
	var quoted, profile []string
	for _, folder := range folders {
		name, _ := json.Marshal(folder) // which TOML reads the same way
		quoted = append(quoted, string(name))
		profile = append(profile, string(name)+` = "write"`)
	}
	list := "[" + strings.Join(quoted, ", ") + "]"

	a.say("")
	a.say("If your agent has a sandbox, let it write the lock and the history.")
	a.say("For Claude Code, in ~/.claude/settings.json:", `{"sandbox": {"filesystem": {"allowWrite": `+list+`}}}`)
	a.say("For Codex, in ~/.codex/config.toml:", "[sandbox_workspace_write]", "writable_roots = "+list)
	a.say("Or, if Codex has a permission profile and no sandbox_mode, under that profile's [permissions.NAME.filesystem]:", profile...)
	a.say("")
	a.say("Put this in AGENTS.md or CLAUDE.md:", strings.Split(strings.TrimSpace(agentsText), "\n")...)
	a.say("")
}
