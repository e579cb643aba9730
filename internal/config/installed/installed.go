// Package installed finds the database servers that are installed on this machine.
package installed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Engines lists the engines whose programs list their settings. Find also finds those of openGauss and OceanBase.
func Engines() []db.Scheme { return []db.Scheme{db.Postgres, db.MySQL, db.MariaDB} }

// Program is a server's program.
type Program struct {
	Engine  db.Scheme `json:"engine"`
	Version Version   `json:"version"`
	Path    string    `json:"program"`
	// Brand is the product's name, if that is not its engine's.
	Brand string `json:"brand,omitempty"`
}

func (p Program) String() string { return cmp.Or(p.Brand, p.Engine.Title()) + " " + p.Version.String() }

type product struct {
	names       []string
	directories []string // patterns, which are tried after PATH
	packages    string
}

func productOf(engine db.Scheme) product {
	system := []string{"/usr/sbin", "/usr/libexec", "/usr/local/mysql*/bin"}
	return map[db.Scheme]product{
		db.Postgres: {[]string{"postgres"}, []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/lib/postgresql*/bin", "/usr/local/pgsql/bin", "/usr/bin"},
			"postgresql (Debian, Ubuntu) or postgresql-server (Red Hat, openEuler)"},
		db.MySQL: {[]string{"mysqld"}, append(system, "/opt/mysql*/bin"),
			"mysql-server (Ubuntu, Red Hat, openEuler, conda-forge) or Oracle's mysql-community-server"},
		db.MariaDB: {[]string{"mariadbd", "mysqld"}, append(system, "/usr/local/mariadb*/bin", "/opt/mariadb*/bin"), "mariadb-server"},
		db.OpenGauss: {[]string{"gaussdb", "mogdb"}, []string{"/usr/local/opengauss/bin", "/opt/software/openGauss/bin", "/opt/huawei/install/app/bin",
			"/usr/local/mogdb/bin", "/opt/mogdb/app/bin"}, "of openGauss or MogDB and set GAUSSHOME"},
		db.OceanBase: {[]string{"observer"}, []string{"/home/admin/oceanbase/bin"}, "oceanbase-ce, with oceanbase-ce-libs"},
	}[engine]
}

// Find returns the server in a directory, or if that is empty the first in GAUSSHOME or on PATH, or else the newest in the
// usual places. Unless series is the zero Version, only a server of that series will do.
func Find(ctx context.Context, engine db.Scheme, directory string, series Version) (Program, error) {
	product := productOf(engine)
	if product.names == nil {
		return Program{}, fmt.Errorf("dbdyno cannot run the programs of %s; name a server that runs with --db", engine.Title())
	}
	var problems []string
	search := func(directories []string) (found []Program) {
		for _, directory := range directories {
			for _, name := range product.names {
				switch program, err := Identify(ctx, filepath.Join(directory, name)); {
				case errors.Is(err, os.ErrNotExist):
				case err != nil:
					problems = append(problems, err.Error())
				case program.Engine != engine || (series != Version{} && series.Series(engine) != program.Version.Series(engine)):
					problems = append(problems, fmt.Sprintf("%s is %s", filepath.Join(directory, name), program))
				default:
					found = append(found, program)
				}
			}
		}
		return found
	}
	what, remedy := engine.Title(), "; install the package "+product.packages+", or name its directory with --bin-dir"
	if series != (Version{}) {
		what += " " + series.Series(engine)
	}
	if directory != "" {
		if found := search([]string{directory, filepath.Join(directory, "bin"), filepath.Join(directory, "../sbin")}); len(found) > 0 {
			return found[0], nil
		}
		what, remedy = what+" in "+directory, "; --bin-dir is the directory that holds "+product.names[0]
	} else {
		paths := filepath.SplitList(os.Getenv("PATH"))
		if home := os.Getenv("GAUSSHOME"); engine == db.OpenGauss && home != "" {
			paths = slices.Insert(paths, 0, filepath.Join(home, "bin"))
		}
		if found := search(slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })); len(found) > 0 {
			return found[0], nil
		}
		var usual []string
		for _, pattern := range product.directories {
			matches, _ := filepath.Glob(pattern)
			usual = append(usual, matches...)
		}
		if found := search(usual); len(found) > 0 {
			return slices.MaxFunc(found, func(a, b Program) int { return a.Version.Compare(b.Version) }), nil
		}
	}
	if len(problems) > 0 {
		what += " (" + problems[0] + ")"
	}
	return Program{}, errors.Join(ctx.Err(), fmt.Errorf("found no %s%s", what, remedy))
}

// Tool finds another of the server's programs, by the first of its names that is there.
func (p Program) Tool(names ...string) (string, error) {
	for _, name := range names {
		for _, directory := range []string{".", "../bin", "../scripts"} {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(p.Path), directory, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s has no %s beside it; install all of the package %s", p.Path, names[0], productOf(p.Engine).packages)
}
