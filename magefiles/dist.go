//go:build mage

package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/magefile/mage/sh"

	"github.com/heavylock/heavy-lock/magehelpers"
)

// stage is where one platform's files are gathered before they are packed.
const stage = "dist/stage"

// Archives writes an archive for each platform, and their checksums, to dist/.
func Archives() error { return distribute(false) }

// Dist writes the archives, and .deb and .rpm packages too.
func Dist() error { return distribute(true) }

func distribute(packages bool) error {
	defer magehelpers.Hold()()
	if err := sh.Rm("dist"); err != nil {
		return err
	}
	for _, goos := range []string{"darwin", "linux", "windows"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			if err := distributeFor(goos, goarch, packages); err != nil {
				return err
			}
		}
	}
	return checksums()
}

// distributeFor writes one platform's archive, and with packages set its packages too.
func distributeFor(goos, goarch string, packages bool) error {
	defer func() { _ = sh.Rm(stage) }()
	if err := archive(goos, goarch); err != nil {
		return err
	}
	if packages && goos == "linux" {
		return linuxPackages(goarch)
	}
	return nil
}

// archive fills the stage, and packs it.
func archive(goos, goarch string) error {
	env := map[string]string{"CGO_ENABLED": "0", "GOOS": goos, "GOARCH": goarch}
	if err := sh.RunWith(env, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", stage+"/", "./cmd/heavy-lock"); err != nil {
		return err
	}
	if err := sh.Copy(stage+"/LICENSE", "LICENSE"); err != nil {
		return err
	}
	if err := sh.Run("go", "run", "./cmd/heavy-lock/internal/manual/write", stage); err != nil {
		return err
	}
	name := fmt.Sprintf("dist/heavy-lock_%s_%s", goos, goarch)
	if goos != "windows" {
		return sh.Run("tar", "-czf", name+".tar.gz", "-C", stage, "heavy-lock", "LICENSE", "man", "completions")
	}
	var packed bytes.Buffer
	zipper := zip.NewWriter(&packed)
	if err := zipper.AddFS(os.DirFS(stage)); err != nil {
		return err
	}
	if err := zipper.Close(); err != nil {
		return err
	}
	return os.WriteFile(name+".zip", packed.Bytes(), 0o644)
}

// linuxPackages packs the stage, under the version that Go gave the program.
func linuxPackages(goarch string) error {
	info, err := buildinfo.ReadFile(stage + "/heavy-lock")
	if err != nil {
		return err
	}
	nfpm, err := sh.Output("go", "-C", "tools/nfpm", "tool", "-n", "nfpm")
	if err != nil {
		return err
	}
	env := map[string]string{"ARCH": goarch, "VERSION": strings.Replace(info.Main.Version, "(devel)", "0.0.0", 1)}
	for _, format := range []string{"deb", "rpm"} {
		target := fmt.Sprintf("dist/heavy-lock_linux_%s.%s", goarch, format)
		if err := sh.RunWith(env, nfpm, "package", "--config", "tools/nfpm/nfpm.yaml", "--packager", format, "--target", target); err != nil {
			return err
		}
	}
	return nil
}

func checksums() error {
	paths, _ := filepath.Glob("dist/*")
	var sums []byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(path))
	}
	return os.WriteFile("dist/SHA256SUMS", sums, 0o644)
}
