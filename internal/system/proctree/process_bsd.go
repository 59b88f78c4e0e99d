//go:build unix && !linux && !darwin

package proctree

// Here no tree is seen, and a peak is only that of the largest single process.

func examine(int) (process, bool) { return process{}, false }
func sessionOf(int, process) int  { return 0 }
func ownSession() int             { return 0 }
func groupMembers(int) []int      { return nil }

func newChildLister() childLister {
	return func(int, process) (children []int, work int) { return nil, 0 }
}
