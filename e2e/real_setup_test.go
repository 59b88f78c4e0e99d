//go:build linux && real

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealSetupIsAllThatItTakesInZsh(t *testing.T)  { setUpAndRemove(t, "zsh") }
func TestRealSetupIsAllThatItTakesInFish(t *testing.T) { setUpAndRemove(t, "fish") }

func TestRealSetupFollowsAZDOTDIRThatIsNotExported(t *testing.T) {
	a := newAccount(parallel(t), "zsh")
	a.Write(a.at(".zshenv"), "echo hello; ZDOTDIR=$HOME/zsh")
	a.setUp()
	require.FileExists(t, a.at("zsh/.zprofile"))
	require.NoFileExists(t, a.at(".zshrc"))
	a.setUp("--remove")
	require.NoFileExists(t, a.at("zsh/.zshrc"))
}
