package lint

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// guess finds the likeliest product, and its version if that is known. What stays open, it leaves in s.candidates.
func (s *subject) guess(ctx context.Context) (db.Scheme, installed.Version) {
	engine, version := s.options.Engine, s.options.Version
	if engine != "" && catalog.SyntaxOf(engine) != s.Syntax { // the flags are for another of the files
		engine, version = "", installed.Version{}
	}
	products := []db.Scheme{engine}
	switch s.Syntax {
	case conffile.Yashan:
		return db.YashanDB, installed.Version{}
	case conffile.Sysctl:
		return catalog.Linux, installed.Version{}
	case conffile.Postgres:
		beside := s.postgresBeside()
		if engine == "" {
			products = s.postgresOrOpenGauss(version, beside)
		}
		if version == (installed.Version{}) && products[0] == db.Postgres {
			version = beside
		}
	case conffile.MySQL:
		if engine == "" {
			products = s.mysqlOrMariaDB(ctx, version)
		}
		if version == (installed.Version{}) && strings.HasPrefix(s.path(), "/etc/") { // which the installed server reads
			if program, err := installed.Find(ctx, products[0], "", version); err == nil {
				version = program.Version
			}
		}
	}
	if version == (installed.Version{}) {
		s.candidates = products
	}
	return products[0], version
}

// postgresOrOpenGauss lists the products that the file may be for, the likelier first.
func (s *subject) postgresOrOpenGauss(asked, beside installed.Version) []db.Scheme {
	const lastOpenGauss = 7
	openGaussData := installed.Version{Major: 9, Minor: 2} // what it writes into PG_VERSION
	switch {
	case asked.Major > lastOpenGauss:
		return []db.Scheme{db.Postgres}
	case asked.Major > 0 || beside == openGaussData:
		return []db.Scheme{db.OpenGauss}
	case beside.Major > 0:
		return []db.Scheme{db.Postgres}
	}
	// openGauss has kept what PostgreSQL has since removed, so those keys tell nothing.
	gauss := catalog.Builtin(db.OpenGauss)
	lead := s.misses(catalog.Builtin(db.Postgres)...) - s.misses(gauss...)
	for _, entry := range s.Entries {
		if key := strings.ToLower(entry.Key); gauss[0].Has(key) && (longGone[key] != "" || slices.Contains(unlisted, key)) {
			lead--
		}
	}
	if lead > 0 || (lead == 0 && s.isNamedAfter("gauss", "mogdb")) {
		return []db.Scheme{db.OpenGauss, db.Postgres}
	}
	return []db.Scheme{db.Postgres, db.OpenGauss}
}

func (s *subject) isNamedAfter(words ...string) bool {
	name := strings.ToLower(filepath.Base(s.Paths[0]))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

var (
	mariaDBGroup = regexp.MustCompile(`^(mariadbd?(-.*)?|client-server|galera|mysqld-1\d\..*)$`)
	mysqlGroup   = regexp.MustCompile(`^mysqld-(5\.[67]|[89]\.\d+)$`)
)

// mysqlOrMariaDB lists the products that the file may be for, the likelier first.
func (s *subject) mysqlOrMariaDB(ctx context.Context, asked installed.Version) []db.Scheme {
	const firstMariaDB = 10
	switch {
	case asked.Major >= firstMariaDB:
		return []db.Scheme{db.MariaDB}
	case asked.Major > 0:
		return []db.Scheme{db.MySQL}
	case s.readsFrom("mariadb.conf.d"):
		return []db.Scheme{db.MariaDB}
	case s.readsFrom("mysql.conf.d"):
		return []db.Scheme{db.MySQL}
	}
	isMariaDB := s.hasGroup(mariaDBGroup)
	if isMariaDB == s.hasGroup(mysqlGroup) {
		lead := s.misses(catalog.Builtin(db.MySQL)...) - s.misses(catalog.Builtin(db.MariaDB)...)
		isMariaDB = lead > 0 || (lead == 0 && s.breakTie(ctx) == db.MariaDB)
	}
	if isMariaDB {
		return []db.Scheme{db.MariaDB, db.MySQL}
	}
	return []db.Scheme{db.MySQL, db.MariaDB}
}

// breakTie is for a file whose keys fit both.
func (s *subject) breakTie(ctx context.Context) db.Scheme {
	if s.isNamedAfter("maria") {
		return db.MariaDB
	}
	if _, err := installed.Find(ctx, db.MariaDB, "", installed.Version{}); err == nil {
		return db.MariaDB
	}
	return db.MySQL
}

func (s *subject) readsFrom(directory string) bool {
	return slices.ContainsFunc(append([]string{s.path()}, s.Paths...), func(path string) bool {
		return filepath.Base(filepath.Dir(path)) == directory
	})
}

func (s *subject) hasGroup(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(s.Entries, func(entry conffile.Entry) bool { return pattern.MatchString(entry.Group) })
}

// seriesOfGroups is the series of MySQL that groups such as [mysqld-5.7] name, if they name just one.
func (s *subject) seriesOfGroups(engine db.Scheme) installed.Version {
	var series string
	for _, entry := range s.Entries {
		match := mysqlGroup.FindStringSubmatch(entry.Group)
		if match == nil || engine != db.MySQL {
			continue
		}
		if series != "" && series != match[1] {
			return installed.Version{}
		}
		series = match[1]
	}
	version, _ := installed.ParseVersion(series) // which is zero for none
	return version
}

// misses counts the keys that none of the catalogs has. A key that the server may lack tells nothing.
func (s *subject) misses(catalogs ...*catalog.Catalog) (count int) {
	for _, entry := range s.Entries {
		has := func(c *catalog.Catalog) bool {
			key := c.Resolve(entry.Key)
			_, extra := c.Extra(key.Name)
			return key.Loose || extra || (c.Has(key.Name) && !c.Settings[key.Name].Ignored)
		}
		if catalogs[0].Reads(entry) && !slices.ContainsFunc(catalogs, has) {
			count++
		}
	}
	return count
}

// bestFit is the newest of the versions that have most of the file's keys. The oldest is left out, so that a key
// which only it has is reported as removed.
func (s *subject) bestFit(engine db.Scheme) *catalog.Catalog {
	all := catalog.Builtin(engine)
	var best *catalog.Catalog
	fewest := len(s.Entries)
	for _, c := range all[min(1, len(all)-1):] {
		if misses := s.misses(c); misses <= fewest {
			best, fewest = c, misses
		}
	}
	return best
}

// sayWhatWasGuessed adds to the checks that could not be made.
func (s *subject) sayWhatWasGuessed() {
	if len(s.candidates) == 0 {
		return
	}
	if len(s.candidates) > 1 && catalog.IsMySQL(s.Engine) {
		s.skipf("whether it is for MySQL or for MariaDB: %s was assumed; say which with --engine", s.Engine.Title())
	}
	switch {
	case s.Engine == db.OpenGauss:
		s.skipf("the file against your own version of openGauss: %s fits its keys best; name one with --engine-version or --db",
			s.Series())
	case s.program == nil:
		s.skipf("the file against your own version of %s: %s was assumed; name one with --engine-version, --bin-dir or --db",
			s.Engine.Title(), s.Series())
	}
}
