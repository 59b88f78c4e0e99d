//go:build unix

package proctree

import "syscall"

func maySignal(pid int) bool { return send(pid, 0) == nil }

// groupLives goes by the last look. A tree that has a group has its root's.
func (t *Tree) groupLives() bool {
	for _, p := range t.members {
		if p.group == t.root {
			return true
		}
	}
	return false
}

// terminate sends TERM to the group, or where there is none to each process. A nested
// heavy-lock is in the group and passes it on, so nobody gets it twice.
func (t *Tree) terminate() {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} {
		if t.isWholeGroup() {
			t.signalGroup(sig)
		} else {
			t.signalEach(sig)
		}
	}
}

// kill stops the processes first, and looks again. One that is stopped cannot fork,
// and so leaves no orphan that we have not seen.
func (t *Tree) kill() {
	t.signalEach(syscall.SIGSTOP)
	t.refresh(newWalk())
	if t.isWholeGroup() {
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
	for pid := range t.members {
		_ = send(pid, sig)
	}
}
