package build

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
)

var kept [][]byte

// usedMiB is for this process and go itself.
func usedMiB() (sum int) {
	for _, pid := range []int{os.Getpid(), os.Getppid()} {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		kibibytes, _ := strconv.Atoi(string(anonymous.FindSubmatch(status)[1]))
		sum += kibibytes >> 10
	}
	return sum
}

var anonymous = regexp.MustCompile(`RssAnon:\s+(\d+)`)

// TestChildren grows to PEAK_MIB, and then starts many short children.
func TestChildren(t *testing.T) {
	peak, _ := strconv.Atoi(os.Getenv("PEAK_MIB"))
	for usedMiB() < peak {
		kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
	}
	for i := range 100 {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			if err := exec.Command("sleep", "0.005").Run(); err != nil {
				t.Fatal(err)
			}
		})
	}
}
