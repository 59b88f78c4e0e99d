package doctor

import (
	"fmt"
	"io"
	"os"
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
	for _, setting := range settings.All {
		sources := map[settings.Source]string{settings.Default: "default", settings.File: policy.File, settings.Variable: setting.Variable}
		row(setting.Key, setting.Show(policy.Settings), sources[policy.Sources[setting.Key]])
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
