package jdbc

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the bridge's source
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
)

//go:embed Bridge.java
var bridgeSource []byte

const (
	className      = "Bridge"
	compileTimeout = 2 * time.Minute
)

// jdk is the directory of a JDK's programs.
type jdk string

func (k jdk) program(name string) string { return filepath.Join(string(k), name) }

func findJDK() (jdk, error) {
	home := os.Getenv("JAVA_HOME")
	javac, err := findJavac(home)
	if err == nil {
		return jdk(filepath.Dir(javac)), nil
	}

	searched := "on PATH"
	if home != "" {
		searched = "in JAVA_HOME, " + home + ", or on PATH"
	}
	return "", fmt.Errorf("a JDBC driver needs a JDK, 8 or later, and there is no javac %s;"+
		" install one, such as default-jdk-headless (Debian, Ubuntu) or java-1.8.0-openjdk-devel (Red Hat, openEuler),"+
		" or name it in JAVA_HOME", searched)
}

// findJavac returns the real path of the compiler in a JDK's home, or else of the one on PATH.
func findJavac(home string) (string, error) {
	if home != "" {
		if javac, err := exec.LookPath(filepath.Join(home, "bin", "javac")); err == nil {
			return filepath.EvalSymlinks(javac)
		}
	}
	javac, err := exec.LookPath("javac")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(javac)
}

// bridgeClass returns the directory of the compiled bridge, and a function to call once a JVM has read it. The class
// is kept in the user's cache, unless others could put a class of theirs there.
func (k jdk) bridgeClass() (directory string, release func(), err error) {
	java, err := os.Stat(k.program("java"))
	if err != nil {
		return "", nil, fmt.Errorf("the JDK is not whole: %w", err)
	}
	cache := privateCache()
	digest := sha256.Sum256(fmt.Append(nil, k, java.ModTime().Unix(), string(bridgeSource)))
	cached := filepath.Join(cache, fmt.Sprintf("bridge-%.8x", digest))
	keep := func() {}
	if cache != "" && hasClass(cached) {
		return cached, keep, nil
	}

	directory, remove, err := scratch.Make(cache, "bridge-")
	if err != nil {
		directory, remove, err = scratch.Make("", "bridge-")
	}
	if err != nil {
		return "", nil, fmt.Errorf("compile the JDBC bridge: %w", err)
	}
	if err := k.compile(directory); err != nil {
		remove()
		return "", nil, err
	}

	if cache != "" {
		if err := os.Rename(directory, cached); err == nil {
			return cached, keep, nil
		}
	}
	return directory, remove, nil
}

// privateCache returns dbdyno's directory in the user's cache, or the empty string if there is none that Java can load
// from and that only this user can write to.
func privateCache() string {
	userCache, _ := os.UserCacheDir()
	cache := filepath.Join(userCache, "dbdyno")
	if !filepath.IsAbs(cache) || strings.ContainsRune(cache, os.PathListSeparator) {
		return ""
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return ""
	}

	const writableByOthers = 0o022
	var status syscall.Stat_t
	if err := syscall.Stat(cache, &status); err != nil {
		return ""
	}
	if int(status.Uid) != os.Geteuid() || status.Mode&writableByOthers != 0 {
		return ""
	}
	return cache
}

func hasClass(directory string) bool {
	info, err := os.Stat(filepath.Join(directory, className+".class"))
	return err == nil && info.Size() > 0
}

func (k jdk) compile(directory string) error {
	if err := os.WriteFile(filepath.Join(directory, className+".java"), bridgeSource, 0o600); err != nil {
		return fmt.Errorf("compile the JDBC bridge: %w", err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), compileTimeout)
	defer cancel()
	javac := exec.CommandContext(ctx, k.program("javac"), "-proc:none", "-cp", ".", className+".java")
	javac.Dir = directory
	javac.Env = childEnvironment()
	slog.Debug("compile the JDBC bridge", "command", javac.String(), "directory", directory)
	output, err := javac.CombinedOutput()
	if err != nil {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s cannot compile the JDBC bridge, which needs JDK 8 or later: %s",
			javac.Path, cmp.Or(firstLine, err.Error()))
	}

	// Without a sync, a power cut could leave a part of the class in the cache.
	class, err := os.Open(filepath.Join(directory, className+".class"))
	if err != nil {
		return fmt.Errorf("compile the JDBC bridge: %w", err)
	}
	syncErr := class.Sync()
	return errors.Join(syncErr, class.Close())
}
