package winjob

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCmdExpandsNoVariableInAQuotedWord(t *testing.T) {
	for _, word := range []string{"100%", "%OS%", "%OS%&%OS%"} {
		cmd := exec.Command("cmd.exe")
		cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: cmdLine([]string{"echo", quote(word)})}
		output, err := cmd.Output()
		require.NoError(t, err)
		require.Equal(t, `"`+word+"\"\r\n", string(output))
	}
}
