//go:build unix

package proctree

import (
	"syscall"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

func (t *Tree) groupLives() bool {
	for _, p := range t.members {
		if p.group == t.scope.Group {
			return true
		}
	}
	return visibleScope(t.scope).Group == 0 && proc.GroupLives(t.scope.Group)
}

// terminate sends TERM to the group, or where there is none to each process. A nested
// heavy-lock is in the group and passes it on, so nobody gets it twice.
func (t *Tree) terminate() {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} {
		if t.scope.Group != 0 {
			t.signalGroup(sig)
		} else {
			t.signalEach(sig)
		}
	}
}

func (t *Tree) kill() {
	if t.scope.Group != 0 {
		t.signalGroup(syscall.SIGKILL)
	}
	t.signalEach(syscall.SIGKILL)
}

// signalGroup spares an empty group, whose number may be another's by now.
func (t *Tree) signalGroup(sig syscall.Signal) {
	if t.groupLives() {
		_ = syscall.Kill(-t.scope.Group, sig)
	}
}

func (t *Tree) signalEach(sig syscall.Signal) {
	if visibleScope(t.scope).Root != t.scope.Root {
		_ = syscall.Kill(t.scope.Root, sig) // the members' pids are another namespace's
		return
	}
	for pid := range t.members {
		_ = syscall.Kill(pid, sig)
	}
}
