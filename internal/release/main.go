// Command release builds the runner's static archives and their checksums. From the repository's root:
//
//	go run ./internal/release [-out dist] VERSION [OS/ARCH ...]
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	versionForm  = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` for the archives")
	flag.Parse()
	if !versionForm.MatchString(flag.Arg(0)) {
		log.Fatal("usage: go run ./internal/release [-out FOLDER] VERSION [OS/ARCH ...], with a version such as v1.2.3")
	}
	platforms := flag.Args()[1:]
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	if err := release(*out, flag.Arg(0), platforms); err != nil {
		log.Fatal(err)
	}
}

func release(out, version string, platforms []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		name, content, err := build(version, platform)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), content, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// build returns one platform's archive.
func build(version, platform string) (name string, content []byte, err error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, fmt.Errorf("a platform is one of %s", strings.Join(allPlatforms, ", "))
	}
	binary, extension, pack := "runner", ".tar.gz", packTar
	if system == "windows" {
		binary, extension, pack = "runner.exe", ".zip", packZip
	}
	scratch, err := os.MkdirTemp("", "sparkline-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.version="+version, "-o", filepath.Join(scratch, binary), "./cmd/runner")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, fmt.Errorf("go build: %w", err)
	}
	folder := strings.Join([]string{"sparkline", version, system, arch}, "_")
	members, err := gather(folder, filepath.Join(scratch, binary))
	if err != nil {
		return "", nil, err
	}
	content, err = pack(members)
	return folder + extension, content, err
}
