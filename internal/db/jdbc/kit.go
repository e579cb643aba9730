package jdbc

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/db"
)

//go:embed Bridge.java
var source []byte

const className = "Bridge"

// kit is the directory of a JDK's programs.
type kit string

func (k kit) program(name string) string { return filepath.Join(string(k), name) }

func findKit() (kit, error) {
	const remedy = "install one, such as default-jdk-headless (Debian, Ubuntu) or java-1.8.0-openjdk-devel (Red Hat, openEuler), or name it in JAVA_HOME"
	javac, err := exec.LookPath("javac")
	where := "there is no javac on PATH"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		where = "there is no javac in JAVA_HOME, " + home + ", or on PATH"
		if own, ownErr := exec.LookPath(filepath.Join(home, "bin", "javac")); ownErr == nil {
			javac, err = own, nil
		}
	}
	if err == nil {
		javac, err = filepath.EvalSymlinks(javac)
	}
	if err != nil {
		return "", fmt.Errorf("a JDBC driver needs a JDK, 8 or later, and %s; %s", where, remedy)
	}
	return kit(filepath.Dir(javac)), nil
}

// FindJars lists those of a target. It takes a directory for the jars in it.
func FindJars(target db.Target) (jars []string, err error) {
	if len(target.Bridge.Jars) == 0 {
		return nil, fmt.Errorf("%s is reached through its JDBC driver; get yashandb-jdbc-VERSION.jar from its vendor, and name it with --jdbc-jar", target.Scheme.Title())
	}
	for _, path := range target.Bridge.Jars {
		found := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			found = nil
			for _, entry := range entries {
				if filepath.Ext(entry.Name()) == ".jar" {
					found = append(found, filepath.Join(path, entry.Name()))
				}
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("--jdbc-jar: the directory %s holds no jar", path)
		}
		for _, jar := range found {
			if jar, err = checkJar(jar); err != nil {
				return nil, fmt.Errorf("--jdbc-jar: %w", err)
			}
			jars = append(jars, jar)
		}
	}
	return jars, nil
}

func checkJar(path string) (string, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return "", fmt.Errorf("%s is not a jar; if it is the vendor's archive, unpack it and name the jar in it", path)
	} else if err != nil {
		return "", fmt.Errorf("%w; name the jar of the database's JDBC driver, which its vendor provides", err)
	}
	_ = archive.Close()
	if path, err = filepath.Abs(path); strings.ContainsRune(path, os.PathListSeparator) {
		return "", fmt.Errorf("Java takes no path with a %c in it, as in %s", os.PathListSeparator, path) //nolint:staticcheck // a name
	}
	return path, err
}

// class returns the directory of the compiled bridge, and a function to call once a JVM has read it. The class is
// kept in the user's cache, unless others could put one of theirs there.
func (k kit) class() (directory string, read func(), err error) {
	java, err := os.Stat(k.program("java"))
	if err != nil {
		return "", nil, fmt.Errorf("the JDK is not whole: %w", err)
	}
	cache, _ := os.UserCacheDir()
	if cache = filepath.Join(cache, "dbdyno"); !filepath.IsAbs(cache) || strings.ContainsRune(cache, os.PathListSeparator) || os.MkdirAll(cache, 0o700) != nil || !isOwn(cache) {
		cache = ""
	}
	kept := filepath.Join(cache, fmt.Sprintf("bridge-%.8x", sha256.Sum256(fmt.Append(nil, k, java.ModTime().Unix(), string(source)))))
	if info, err := os.Stat(filepath.Join(kept, className+".class")); cache != "" && err == nil && info.Size() > 0 {
		return kept, func() {}, nil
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
	if cache != "" && os.Rename(directory, kept) == nil {
		return kept, func() {}, nil
	}
	return directory, remove, nil
}

func isOwn(directory string) bool {
	var status syscall.Stat_t
	return syscall.Stat(directory, &status) == nil && int(status.Uid) == os.Geteuid() && status.Mode&0o022 == 0
}

func (k kit) compile(directory string) error {
	if err := os.WriteFile(filepath.Join(directory, className+".java"), source, 0o600); err != nil {
		return fmt.Errorf("compile the JDBC bridge: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	javac := exec.CommandContext(ctx, k.program("javac"), "-proc:none", "-cp", ".", className+".java")
	javac.Dir, javac.Env = directory, environment()
	if output, err := javac.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s cannot compile the JDBC bridge, which needs JDK 8 or later: %s", javac.Path, cmp.Or(first, err.Error()))
	}
	// Or a power cut could leave a part of it in the cache.
	class, err := os.Open(filepath.Join(directory, className+".class"))
	if err != nil {
		return fmt.Errorf("compile the JDBC bridge: %w", err)
	}
	return errors.Join(class.Sync(), class.Close())
}
