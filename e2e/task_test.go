//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// withSources is the README's form for a task that has sources.
const withSources = `version: '3'
tasks:
  test:
    cmds: [heavy-lock -- task run-tests]
  run-tests:
    sources: [source]
    cmds: [cp source output, grep -q good source]
`

func TestATaskThatWaitsIsNotUpToDateForAnother(t *testing.T) {
	s := parallel(t, "task")
	s.Write("Taskfile.yml", withSources)
	s.Write("source", "bad")
	holder := s.holder()
	first := s.waiting(s.Command("task", "test"))
	second := s.waiting(s.Command("task", "test"))
	holder.Finish()
	first.Exits(201)
	second.Exits(201)
}

func TestASourceThatChangesDuringTheWaitLeavesNoStaleOutput(t *testing.T) {
	s := parallel(t, "task")
	s.Write("Taskfile.yml", withSources)
	s.Write("source", "good")
	holder := s.holder()
	p := s.waiting(s.Command("task", "test"))
	s.Write("source", "good, on another branch")
	holder.Finish()
	p.Exits(0)

	s.Write("source", "good")
	s.Run("task", "test")
	require.Equal(t, "good", s.Read("output"))
	require.Contains(t, s.Run("task", "test").Stderr.String(), "is up to date")
}

// These are the recipes of docs/task-and-make.md for a project that pins the program.
func TestAProjectCanPinTheProgramInItsGoMod(t *testing.T) {
	s := parallel(t, "git", "task", "make")
	s.clone()
	s.Write("gitconfig", "[url \"file://"+s.In("origin")+"\"]\n\tinsteadOf = https://"+module+"\n")
	s.Write("app/go.mod", "module example.com/app\n\ngo 1.25\n")
	s.Write("app/go.sum", s.Read("origin/go.sum"))
	s.Write("app/main.go", "package main\n\nfunc main() {}\n")
	s.Write("app/heavy-lock.yml", s.Read("origin/taskfile/Taskfile.yml"))
	s.Write("app/Makefile", "HEAVY := $(shell GOOS= GOARCH= go tool -n heavy-lock) --\nall:\n\t@$(HEAVY) printenv GOOS HEAVY_PROCESS_LOCK_ID\n")
	s.Write("app/Taskfile.yml", `version: '3'
includes: {heavy: ./heavy-lock.yml}
vars:
  HEAVY_LOCK: {sh: GOOS= GOARCH= go tool -n heavy-lock}
tasks:
  line: '"{{.HEAVY_LOCK}}" -- printenv GOOS HEAVY_PROCESS_LOCK_ID'
  show: printenv GOOS HEAVY_PROCESS_LOCK_ID
`)
	// The module cache is the test's own, and is filled from the usual one.
	downloads := strings.TrimSpace(s.Run("go", "env", "GOMODCACHE").Stdout.String()) + "/cache/download"
	proxies := "file://" + downloads + "," + strings.TrimSpace(s.Run("go", "env", "GOPROXY").Stdout.String())
	run := func(line string) string {
		cmd := locktest.With(s.in("app", s.Command("sh", "-ec", line)), "GIT_CONFIG_GLOBAL="+s.In("gitconfig"), "GOPRIVATE="+module, "GONOPROXY="+module,
			"GOMODCACHE="+s.In("modules"), "GOPROXY="+proxies, "GOSUMDB=off", "GOFLAGS=-modcacherw", "CGO_ENABLED=0")
		return s.Start(cmd).Exits(0).Stdout.String()
	}

	run("go get -tool " + module + "/cmd/heavy-lock@HEAD; go mod tidy")
	require.Contains(t, s.Read("app/go.mod"), module+" v0.0.0-", "tidy keeps a module that only a tool needs")
	for _, line := range []string{"make", "task line", "task heavy:run:show"} {
		require.Regexp(t, `^windows\n[0-9a-f-]{36}\n$`, run("GOOS=windows "+line), line)
	}
	run(`GOBIN="$PWD/installed" go install ` + module + "/cmd/heavy-lock@HEAD; installed/heavy-lock -- true")
}
