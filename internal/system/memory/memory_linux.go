package memory

import (
	"bytes"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1024

// footprint counts a page that processes share once for each.
func footprint(pid int) (int64, bool) {
	status := read("/proc/" + strconv.Itoa(pid) + "/status")
	return (numberAfter(status, "\nRssAnon:") + numberAfter(status, "\nRssShmem:")) << 10, status != nil
}

var kernelListsChildren = sync.OnceValue(func() bool {
	return unix.Access("/proc/thread-self/children", unix.R_OK) == nil
})

// children reads a file for each thread, since a child is listed only under
// the one that forked it.
func children() func(int) ([]int, int) {
	if !kernelListsChildren() {
		return byParent()
	}
	return func(pid int) (pids []int, reads int) {
		folder := "/proc/" + strconv.Itoa(pid) + "/task/"
		threads, _ := os.ReadDir(folder)
		for _, thread := range threads {
			for _, word := range bytes.Fields(read(folder + thread.Name() + "/children")) {
				child, _ := strconv.Atoi(string(word))
				pids = append(pids, child)
			}
		}
		return pids, 1 + len(threads)
	}
}

// read returns a small file of the kernel's, or nil, in half the system calls
// of os.ReadFile.
func read(path string) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	var chunk [4096]byte
	for data := []byte{}; ; {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			return data
		}
		data = append(data, chunk[:n]...)
	}
}

// numberAfter returns the number that follows label, or 0.
func numberAfter(data []byte, label string) int64 {
	_, rest, _ := bytes.Cut(data, []byte(label))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return n
}

// self returns our pid as /proc has it, which may be mounted from another namespace.
func self() int {
	link, _ := os.Readlink("/proc/self")
	pid, _ := strconv.Atoi(link)
	return pid
}
