package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func firstProcessor(t *testing.T) string {
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	first := 0
	for !allowed.IsSet(first) {
		first++
	}
	return strconv.Itoa(first)
}

func TestWorkThatShowsLittleProcessorTimeIsNotIdle(t *testing.T) {
	const shortWork = `1 while (times)[0] + (times)[1] < 0.05`
	for name, script := range map[string]string{
		"a build under nice, on a busy processor": `echo held; exec taskset -c $0 nice -n 19 sh -c 'while :; do :; done'`,
		"children that are orphans":               `echo held; while :; do (perl -e '` + shortWork + `' &); sleep 0.3; done`,
		"children that nobody waits for":          `echo held; exec perl -e '$SIG{CHLD} = "IGNORE"; while (1) { fork or do { ` + shortWork + `; exit }; wait }'`,
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "perl", "taskset", "nice")
			// The kernel shares a processor out by session first, so the rival is in the build's own.
			const withRival = `taskset -c $0 sh -c 'while :; do :; done' & heavy-lock -- sh -c "$1" $0`
			p := s.Start(locktest.With(s.Command("sh", "-c", withRival, firstProcessor(t), script), "HEAVY_LOCK_IDLE=2"))
			p.Stdout.Await("held")
			s.Start(s.Command("heavy-lock", "--timeout", "5", "--", "true")).Exits(75)
		})
	}
}
