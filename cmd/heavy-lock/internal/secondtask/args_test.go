package secondtask

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTasksArgumentsAreReadAsTaskReadsThem(t *testing.T) {
	parsed, err := parseArgs(strings.Fields("-fC2 heavy:run:x -o group -d a=b V=1 --color=false -xw --later=1 -s=false -- -t W=2"))
	require.NoError(t, err)
	require.Equal(t, taskArgs{
		flags:     strings.Fields("--force --concurrency=2 --output=group --color=false --later=1 --silent=false"),
		variables: []string{"V=1"},
	}, parsed)

	for _, unknown := range []string{"--later", "-Z"} {
		_, err = parseArgs([]string{unknown, "heavy:run:x"})
		require.EqualError(t, err, "run:* cannot pass on Task's flag "+unknown)
	}
}
