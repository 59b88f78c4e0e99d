package doctor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"text/tabwriter"

	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// printSettings prints a row for each setting in force, with where it came from.
func printSettings(out io.Writer, policy settings.Policy, lockPath string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name, value, source string) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, text.Escape(value), text.Escape(source))
	}
	row("SETTING", "VALUE", "FROM")
	if os.Getenv(settings.EnvPath) != "" {
		row("lock", lockPath, settings.EnvPath)
	} else {
		row("lock", lockPath, "default")
	}
	values := describe(policy.Settings)
	for _, setting := range settings.All {
		sources := map[settings.Source]string{settings.Default: "default", settings.File: policy.File, settings.Variable: setting.Variable}
		row(setting.Key, values[setting.Key], sources[policy.Sources[setting.Key]])
	}
	if os.Getenv(settings.EnvFirst) != "" {
		row("first", "on", settings.EnvFirst)
	}
	for _, need := range policy.Needs {
		amount := text.Size(need.Bytes)
		if need.Alone {
			amount = "alone"
		}
		row("needs", need.Rule.String()+": "+amount, policy.File)
	}
	_ = table.Flush() // out keeps the error
}

// describe words each setting's value, by its key.
func describe(s settings.Settings) map[string]string {
	values := map[string]string{
		"slots":   strconv.FormatInt(max(1, s.Slots), 10),
		"budget":  text.Size(s.BudgetOrDefault()),
		"guard":   "off",
		"timeout": "off",
		"idle":    "off",
		"steps":   "off",
		"history": cmp.Or(s.History, "off"),
	}
	if s.Guard {
		values["guard"] = "on"
	}
	if s.Timeout != nil {
		values["timeout"] = s.Timeout.String()
	}
	if s.Idle > 0 {
		values["idle"] = s.Idle.String()
	}
	if s.Steps > 0 {
		values["steps"] = strconv.Itoa(s.Steps)
	}
	return values
}
