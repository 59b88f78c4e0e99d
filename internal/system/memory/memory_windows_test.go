package memory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCommitLimitSaysWhatIsLeft(t *testing.T) {
	withPageFile := memoryStatus{totalPhysical: 1000, availablePhysical: 10, availableCommit: 500}
	require.Equal(t, Figures{Available: 10, FreeSwap: 490}, withPageFile.figures())
	allCommitted := memoryStatus{totalPhysical: 1000, availablePhysical: 800}
	require.Equal(t, Figures{Available: 1}, allCommitted.figures())
	require.Greater(t, readStatus().availableCommit, int64(1<<20))
}
