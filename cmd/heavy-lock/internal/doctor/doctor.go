// Package doctor does --doctor. It shows the settings in force, and checks for each way
// in which a set-up can fail in silence. It changes nothing.
package doctor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/text"
)

// A finding is the result of one check.
type finding struct {
	what string
	fix  string // "" if the check passed
}

// Run prints the report, and fails if any check does.
func Run(stdout io.Writer) error {
	if os.Getenv(envSpecimen) != "" {
		return actAsSpecimen(stdout)
	}
	if path := os.Getenv(envHolder); path != "" {
		return actAsHolder(path, stdout)
	}
	// A run under CI would not read the file, but one report should show every fault.
	policy, policyErr := settings.Read(settings.WithoutCI(os.Getenv))
	lockPath, lockErr := acquire.Probe(request.Options{})
	findings := []finding{checkCI(), checkLock(lockPath, lockErr), checkHistory(policy)}
	findings = append(findings, checkSettings(policy, policyErr)...)
	findings = append(findings, checkKernel(lockPath)...)
	findings = append(findings, checkMeasuring(), checkMachine(memory.Now()))
	findings = append(findings, checkShims(os.Getenv("PATH"))...)

	out := bufio.NewWriter(stdout)
	printSettings(out, policy, lockPath)
	fmt.Fprintln(out)
	failed := 0
	for _, f := range findings {
		if f.fix == "" {
			fmt.Fprintf(out, "ok    %s\n", text.Escape(f.what))
			continue
		}
		failed++
		fmt.Fprintf(out, "FAIL  %s\n      fix: %s\n", text.Escape(f.what), text.Escape(f.fix))
	}
	if err := out.Flush(); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(findings))
}

func checkCI() finding {
	if os.Getenv(settings.EnvCI) == "" {
		return finding{what: "CI is not set"}
	}
	return finding{
		what: "CI is set, so commands from here skip the lock and the settings file, unless they go through a shim",
		fix:  "unset CI; any value counts, even false",
	}
}

// failure turns an error into a finding. usualFix is for an error that brings none of its own.
func failure(prefix string, err error, usualFix string) finding {
	var fixable *text.FixableError
	if errors.As(err, &fixable) {
		return finding{what: prefix + fixable.Cause.Error(), fix: fixable.Fix}
	}
	return finding{what: prefix + err.Error(), fix: usualFix}
}

func checkLock(path string, err error) finding {
	if err != nil {
		return failure("the lock "+path+" cannot be written: ", err, "set "+settings.EnvPath+" to a file in a writable folder")
	}
	return finding{what: "the lock can be written"}
}

func checkHistory(policy settings.Policy) finding {
	if policy.History == "" && policy.Sources["history"] != settings.Default {
		return finding{what: "the history is off"}
	}
	const fix = "set history to a folder that can be written, in the settings file; in a sandbox, make the folder and allow writing there"
	if policy.History == "" {
		return finding{what: "the history has no folder, since " + settings.EnvHome + " is not set", fix: fix}
	}
	if err := history.Store(policy.History).Probe(); err != nil {
		return finding{what: "the history cannot be written: " + err.Error(), fix: fix}
	}
	return finding{what: "the history can be written"}
}

func checkSettings(policy settings.Policy, err error) (findings []finding) {
	if err != nil {
		findings = append(findings, finding{what: err.Error(), fix: "correct that; until then, no command runs"})
	}
	for _, warning := range policy.Warnings {
		findings = append(findings, finding{what: warning, fix: "correct that; until then, commands run without those settings"})
	}
	switch {
	case len(findings) > 0:
		return findings
	case policy.FileFound:
		return []finding{{what: "the settings file is sound"}}
	case policy.File != "":
		return []finding{{what: "there is no settings file at " + policy.File}}
	}
	return []finding{{what: "there is no settings file"}}
}
