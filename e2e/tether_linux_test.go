package e2e

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Only Linux lets a guard find what has lost its parent.
func TestKillingMageEndsTheWorkOfEveryForm(t *testing.T) {
	for _, form := range forms {
		t.Run(form, func(t *testing.T) {
			s := parallel(t, "mage")
			s.Start(s.mage("form", form, "orphan:lost,wait"))
			pids := []int{s.AwaitPID("pid"), s.AwaitPID("lostpid")}
			next := s.waiting(s.wrapped("true"))
			var holder struct{ PID int }
			require.NoError(t, json.Unmarshal([]byte(s.Read(s.Path)), &holder))
			require.NoError(t, syscall.Kill(holder.PID, syscall.SIGKILL))
			next.Exits(0)
			for _, pid := range pids {
				s.awaitEnd(pid)
			}
		})
	}
}
