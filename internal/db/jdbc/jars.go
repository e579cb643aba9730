package jdbc

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Complete replaces each directory among a target's jars with the jars in it, and checks them.
func Complete(target db.Target) (db.Target, error) {
	jars, err := findJars(target)
	target.Bridge.Jars = jars
	return target, err
}

// findJars returns the absolute paths of a target's jars. A directory stands for the jars in it.
func findJars(target db.Target) ([]string, error) {
	if len(target.Bridge.Jars) == 0 {
		return nil, noJarError(target.Scheme)
	}
	var jars []string
	for _, path := range target.Bridge.Jars {
		candidates := jarsAt(path)
		if len(candidates) == 0 {
			return nil, spelling.Errorf("%v: the directory %s holds no jar", db.JDBCJarFlag, path)
		}
		for _, candidate := range candidates {
			jar, err := checkJar(candidate)
			if err != nil {
				return nil, spelling.Errorf("%v: %w", db.JDBCJarFlag, err)
			}
			jars = append(jars, jar)
		}
	}
	return jars, nil
}

func noJarError(scheme db.Scheme) error {
	jar := "the jar"
	if product, ok := db.ProductAs[db.JDBCProvider](scheme); ok {
		jar = cmp.Or(product.JDBCDriver().Jar, jar)
	}
	return spelling.Errorf("%s is reached through its JDBC driver; get %s from its vendor, and name it with %v",
		scheme.Title(), jar, db.JDBCJarFlag)
}

// jarsAt returns the jars in a directory, or else the path itself.
func jarsAt(path string) []string {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	var jars []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".jar" {
			jars = append(jars, filepath.Join(path, entry.Name()))
		}
	}
	return jars
}

// checkJar returns the absolute path of a jar that Java can load.
func checkJar(path string) (string, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return "", fmt.Errorf("%s is not a jar; if it is the vendor's archive, unpack it and name the jar in it", path)
	}
	if err != nil {
		return "", fmt.Errorf("%w; name the jar of the database's JDBC driver, which its vendor provides", err)
	}
	_ = archive.Close()

	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(absolute, os.PathListSeparator) {
		//nolint:staticcheck // the message begins with a name
		return "", fmt.Errorf("Java takes no path with a %c in it, as in %s", os.PathListSeparator, absolute)
	}
	return absolute, nil
}
