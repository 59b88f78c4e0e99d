package memory

import (
	"os"
	"syscall"
)

func footprint(int) (int64, bool)   { return 0, false }
func marks() (bytes [2]int64)       { return bytes }
func Largest(*syscall.Rusage) int64 { return 0 }

var children = byParent

func self() int { return os.Getpid() }

func Total() int64     { return 0 }
func Available() int64 { return 0 }
