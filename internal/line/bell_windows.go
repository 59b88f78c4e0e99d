package line

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
)

// Pollers is false: rule 3 needs ps, so no other implementation runs on Windows.
const Pollers = false

var queryCounter = windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryPerformanceCounter")

// monotonicNanos reads a counter that all processes share. Only its order matters.
func monotonicNanos() (ticks int64) {
	_, _, _ = queryCounter.Call(uintptr(unsafe.Pointer(&ticks)))
	return ticks
}

func eventName(ticket string) *uint16 {
	name, _ := windows.UTF16PtrFromString(`Global\heavy-lock-` + strings.TrimSuffix(filepath.Base(ticket), newSuffix))
	return name
}

// A chime is a plain file, live while it is locked, and an event named after it.
type chime struct {
	file  *os.File
	event windows.Handle
}

func newChime(path string) (*chime, error) {
	file, err := record.Create(path)
	if err != nil {
		return nil, err
	}
	filelock.Show(file)
	event, err := windows.CreateEvent(nil, 0, 0, eventName(path))
	if event == 0 {
		filelock.Close(file)
		return nil, err
	}
	return &chime{file, event}, nil
}

func (c *chime) close() {
	filelock.Close(c.file)
	_ = windows.CloseHandle(c.event)
}

// listen gives Look for any bell, since an event carries no byte.
func (c *chime) listen(ctx context.Context, d time.Duration) Bell {
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(c.event)
		close(woken)
	})
	result, _ := windows.WaitForSingleObject(c.event, uint32(min(max(d+time.Millisecond-1, 0), 24*time.Hour).Milliseconds()))
	if !stop() {
		<-woken // the handle must outlast it
	} else if result == windows.WAIT_OBJECT_0 {
		return Look
	}
	return 0
}

// A cord is the path of a live ticket.
type cord string

func openBell(path string) (cord, error) {
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) {
		return "", errNotATicket
	}
	file, err := record.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if filelock.Shown(file) == filelock.Free {
		return "", errNobody
	}
	return cord(path), nil
}

func (c cord) ring(Bell) {
	if event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, eventName(string(c))); err == nil {
		_ = windows.SetEvent(event)
		_ = windows.CloseHandle(event)
	}
}

func (cord) close() {}
