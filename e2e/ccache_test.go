//go:build linux && installed

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestInstalledCcacheBehindAShimDoesNotLoop(t *testing.T) {
	for _, rule := range []string{"gcc", "gcc never"} {
		t.Run(rule, func(t *testing.T) {
			s := parallel(t, "ccache", "gcc")
			ccache, err := exec.LookPath("ccache")
			require.NoError(t, err)
			s.Write("main.c", "int main(void) { return 0; }\n")
			s.Run("heavy-lock", "--shim", "shims", rule)
			// ccache runs the first gcc that is not itself, which would be the shim. Here it
			// gets there through this script, which ends a loop at its 30th round.
			s.Write("counter/gcc", "#!/bin/sh\necho >>calls; [ $(wc -l <calls) -lt 30 ] || exit 99\nexec "+s.In("shims/gcc")+` "$@"`)
			s.Run("sh", "-c", `chmod 755 counter/gcc && mkdir ccache && ln -s "$0" ccache/gcc`, ccache)
			path := strings.Join([]string{s.In("shims"), s.In("ccache"), os.Getenv("PATH")}, ":")

			for range 2 {
				s.Start(locktest.With(s.Command(s.In("shims/gcc"), "-c", "main.c"), "PATH="+path, "CCACHE_DIR="+s.In("cache"),
					"CCACHE_PATH="+s.In("counter"))).Exits(0)
			}
			require.FileExists(t, s.In("main.o"))
			require.NotEmpty(t, s.Read("calls"), "ccache did hand the call back")
			require.Regexp(t, `(?m)^direct_cache_hit\s+1$`, s.Run("ccache", "-d", s.In("cache"), "--print-stats").Stdout.String())
		})
	}
}
