// Package procfs reads the small files of Linux's /proc and /sys, with as few system
// calls as it can: a sample of a process tree reads hundreds. It is empty on other systems.
package procfs
