package proc

import (
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// parameters is where Windows keeps a process's command line and environment: in that
// process's own memory. The addresses are its own too, so none is ever kept as a pointer.
type parameters struct {
	process windows.Handle
	address uintptr // of its RTL_USER_PROCESS_PARAMETERS
}

// withParameters calls use while the process is open.
func withParameters(pid int, use func(parameters) ([]string, error)) ([]string, error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var basic [6]uintptr // PROCESS_BASIC_INFORMATION, whose second word is the address of the PEB
	if err := windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil); err != nil {
		return nil, err
	}
	p := parameters{process: process}
	p.address, err = p.readWord(basic[1] + unsafe.Offsetof(windows.PEB{}.ProcessParameters))
	if err != nil {
		return nil, err
	}
	return use(p)
}

func (p parameters) readWord(address uintptr) (word uintptr, err error) {
	err = windows.ReadProcessMemory(p.process, address, (*byte)(unsafe.Pointer(&word)), unsafe.Sizeof(word), nil)
	return word, err
}

// readText reads some bytes of UTF-16, whose address is at an offset in the parameters.
func (p parameters) readText(offset, bytes uintptr) (string, error) {
	address, err := p.readWord(p.address + offset)
	if err != nil {
		return "", err
	}
	characters := make([]uint16, bytes/2+1)
	err = windows.ReadProcessMemory(p.process, address, (*byte)(unsafe.Pointer(&characters[0])), bytes, nil)
	return string(utf16.Decode(characters[:bytes/2])), err
}

func args(pid int) ([]string, error) {
	const lineAt = unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine)
	return withParameters(pid, func(p parameters) ([]string, error) {
		lengths, err := p.readWord(p.address + lineAt) // of a UNICODE_STRING; the first is its own
		if err != nil {
			return nil, err
		}
		line, err := p.readText(lineAt+unsafe.Offsetof(windows.NTUnicodeString{}.Buffer), lengths&0xFFFF)
		if err != nil {
			return nil, err
		}
		return windows.DecomposeCommandLine(line)
	})
}

func environ(pid int) ([]string, error) {
	const limit = 1 << 20
	return withParameters(pid, func(p parameters) ([]string, error) {
		bytes, err := p.readWord(p.address + unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.EnvironmentSize))
		if err != nil {
			return nil, err
		}
		block, err := p.readText(unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.Environment), min(bytes, limit))
		variables, _, _ := strings.Cut(block, "\x00\x00")
		return strings.Split(variables, "\x00"), err
	})
}
