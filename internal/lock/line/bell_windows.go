package line

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// HasPollers is false: rule 3 needs ps, so no other implementation runs on Windows.
const HasPollers = false

var queryCounter = windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryPerformanceCounter")

// Arrival returns the present moment as the line orders it: by a counter that all
// processes share. Only its order matters.
func Arrival() (ticks int64) {
	_, _, _ = queryCounter.Call(uintptr(unsafe.Pointer(&ticks)))
	return ticks
}

func eventName(ticket string) *uint16 {
	name, _ := windows.UTF16PtrFromString(`Global\heavy-lock-` + strings.TrimSuffix(filepath.Base(ticket), newSuffix))
	return name
}

// A listener is a plain file, live while it is locked, and an event named after it.
type listener struct {
	file  *os.File
	event windows.Handle
}

func newListener(path string) (*listener, error) {
	file, err := safefile.Create(path)
	if err != nil {
		return nil, err
	}
	filelock.Announce(file)
	event, err := windows.CreateEvent(nil, 0, 0, eventName(path))
	if event == 0 {
		filelock.Close(file)
		return nil, err
	}
	return &listener{file: file, event: event}, nil
}

func (l *listener) close() {
	filelock.Close(l.file)
	_ = windows.CloseHandle(l.event)
}

// listen gives Look for any bell, since an event carries no byte.
func (l *listener) listen(ctx context.Context, d time.Duration) Bell {
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(l.event)
		close(woken)
	})
	roundedUp := min(max(d+time.Millisecond-1, 0), 24*time.Hour)
	result, _ := windows.WaitForSingleObject(l.event, uint32(roundedUp.Milliseconds()))
	if stopped := stop(); !stopped {
		<-woken // the handle must outlast the SetEvent
		return NoBell
	}
	if result == windows.WAIT_OBJECT_0 {
		return Look
	}
	return NoBell
}

// A ringer is the path of a live ticket.
type ringer string

func openRinger(path string) (ringer, error) {
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) {
		return "", errNotATicket
	}
	file, err := safefile.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if filelock.Query(file) == filelock.Free {
		return "", errNoListener
	}
	return ringer(path), nil
}

func (r ringer) ring(Bell) {
	if event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, eventName(string(r))); err == nil {
		_ = windows.SetEvent(event)
		_ = windows.CloseHandle(event)
	}
}

func (ringer) close() {}
