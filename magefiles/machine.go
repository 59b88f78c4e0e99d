//go:build mage

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/magefile/mage/sh"

	"github.com/heavylock/heavy-lock/magehelpers"
)

// Machine boots a Linux with 1 GiB under QEMU, and lets its memory run out with the tests
// in e2e/machine. It needs busybox-static, cpio, qemu-system-x86, and Debian's apt for the kernel.
func Machine() error {
	defer magehelpers.Hold()()
	dir, err := os.MkdirTemp("", "heavy-lock-machine")
	if err != nil {
		return err
	}
	defer func() { _ = sh.Rm(dir) }()
	kernel, err := fetchKernel(dir)
	if err != nil {
		return fmt.Errorf("cannot get a kernel: %w", err)
	}
	initramfs, err := packInitramfs(dir)
	if err != nil {
		return err
	}
	disk := filepath.Join(dir, "swap")
	if err := sh.Run("truncate", "--size=1G", disk); err != nil {
		return err
	}
	console := filepath.Join(dir, "console")
	bootErr := sh.Run("timeout", "20m", "qemu-system-x86_64", "-m", "1024", "-smp", "2", "-nic", "none", "-display", "none", "-no-reboot",
		"-drive", "file="+disk+",format=raw,if=none,id=swap,cache=unsafe", "-device", "nvme,serial=swap,drive=swap",
		"-kernel", kernel, "-initrd", initramfs, "-append", "console=ttyS0 loglevel=1 panic=-1 rdinit=/bin/tests", "-serial", "file:"+console)
	printed, readErr := os.ReadFile(console)
	fmt.Print(string(printed))
	if err := cmp.Or(bootErr, readErr); err != nil {
		return err
	}
	if !strings.Contains(string(printed), "the tests exited with code 0") {
		return errors.New("the tests in the machine failed")
	}
	return nil
}

// fetchKernel unpacks Debian's kernel for virtual machines in dir. Installing the
// package would change how this machine boots.
func fetchKernel(dir string) (path string, err error) {
	about, err := sh.Output("apt-cache", "show", "--no-all-versions", "linux-image-cloud-amd64")
	if err != nil {
		return "", err
	}
	depends := regexp.MustCompile(`(?m)^Depends: .*?linux-image-(\S+-amd64)`).FindStringSubmatch(about)
	if depends == nil {
		return "", errors.New("apt does not know linux-image-cloud-amd64; run apt-get update")
	}
	release := depends[1]
	const script = `cd "$0" && apt-get -qq -o APT::Sandbox::User=root download "linux-image-$1" &&
		dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x "./boot/vmlinuz-$1"`
	return filepath.Join(dir, "boot", "vmlinuz-"+release), runScript(script, dir, release)
}

// packInitramfs writes the machine's whole file system in dir: heavy-lock, busybox for
// its keeper and the swap, and the tests, which are the machine's init too.
func packInitramfs(dir string) (path string, err error) {
	static := map[string]string{"GOOS": "linux", "GOARCH": "amd64", "CGO_ENABLED": "0"}
	bin := filepath.Join(dir, "root", "bin")
	if err := sh.RunWith(static, "go", "build", "-o", bin+"/", "./cmd/heavy-lock"); err != nil {
		return "", err
	}
	if err := sh.RunWith(static, "go", "test", "-c", "-tags", "machine", "-o", bin+"/tests", "./e2e/machine"); err != nil {
		return "", err
	}
	path = filepath.Join(dir, "initramfs")
	return path, runScript(`cd "$0/root" && cp /bin/busybox bin && ln -s busybox bin/sh && find bin | cpio --create --format=newc --quiet >"$1"`, dir, path)
}

// runScript does not use Mage's sh, which would expand the script's $0 itself.
func runScript(script string, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-c", script}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
