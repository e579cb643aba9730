package mysql

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/db"
)

var (
	mariaDBOnlyGroup = regexp.MustCompile(`^(mariadbd?(-.*)?|client-server|galera|mysqld-1\d\..*)$`)
	// mysqlSeriesGroup captures the series in a group such as mysqld-5.7.
	mysqlSeriesGroup = regexp.MustCompile(`^mysqld-(5\.[67]|[89]\.\d+)$`)
)

// rankAgainstMariaDB lists the products that a my.cnf may be for, the likelier first.
func rankAgainstMariaDB(ctx context.Context, c *lint.Checker, asked installed.Version) []db.Scheme {
	const firstMariaDBMajor = 10
	switch {
	case asked.Major >= firstMariaDBMajor:
		return []db.Scheme{MariaDBScheme}
	case asked.Major > 0:
		return []db.Scheme{Scheme}
	case readsOptionsFrom(c, "mariadb.conf.d"):
		return []db.Scheme{MariaDBScheme}
	case readsOptionsFrom(c, "mysql.conf.d"):
		return []db.Scheme{Scheme}
	case looksLikeMariaDBFile(ctx, c):
		return []db.Scheme{MariaDBScheme, Scheme}
	default:
		return []db.Scheme{Scheme, MariaDBScheme}
	}
}

// looksLikeMariaDBFile goes by the file's groups, then by its keys, then by its name, and last by what is installed.
func looksLikeMariaDBFile(ctx context.Context, c *lint.Checker) bool {
	hasMariaDBGroup := hasOptionGroup(c, mariaDBOnlyGroup)
	if hasMariaDBGroup != hasOptionGroup(c, mysqlSeriesGroup) {
		return hasMariaDBGroup
	}
	if lead := c.CountMisses(Scheme) - c.CountMisses(MariaDBScheme); lead != 0 {
		return lead > 0
	}
	if c.IsNamedAfter("maria") {
		return true
	}
	_, err := installed.Find(ctx, MariaDBScheme, "", installed.Version{})
	return err == nil
}

// readsOptionsFrom reports whether the file, or one that it includes, is in a directory of some name.
func readsOptionsFrom(c *lint.Checker, directory string) bool {
	isInDirectory := func(path string) bool { return filepath.Base(filepath.Dir(path)) == directory }
	return isInDirectory(c.Path()) || slices.ContainsFunc(c.File.Paths, isInDirectory)
}

func hasOptionGroup(c *lint.Checker, pattern *regexp.Regexp) bool {
	isInGroup := func(entry conffile.Entry) bool { return pattern.MatchString(entry.Group) }
	return slices.ContainsFunc(c.File.Entries, isInGroup)
}

// versionOfSystemFile takes a file in /etc for that of the installed server, which reads it.
func versionOfSystemFile(scheme db.Scheme) func(context.Context, *lint.Checker) installed.Version {
	return func(ctx context.Context, c *lint.Checker) installed.Version {
		if !strings.HasPrefix(c.Path(), "/etc/") {
			return installed.Version{}
		}
		program, err := installed.Find(ctx, scheme, "", installed.Version{})
		if err != nil {
			return installed.Version{}
		}
		return program.Version
	}
}

// seriesOfOptionGroups returns the series that groups such as [mysqld-5.7] name, if they name just one.
func seriesOfOptionGroups(c *lint.Checker) installed.Version {
	var series string
	for _, entry := range c.File.Entries {
		match := mysqlSeriesGroup.FindStringSubmatch(entry.Group)
		if match == nil {
			continue
		}
		if series != "" && series != match[1] {
			return installed.Version{}
		}
		series = match[1]
	}
	version, _ := installed.ParseVersion(series) // no series gives the zero Version
	return version
}
