package installed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Find returns the server in a directory. If directory is empty, it returns the first in the product's home or on
// PATH, or else the newest in the usual places.
// Unless series is the zero Version, only a server of that series will do.
func Find(ctx context.Context, engine db.Scheme, directory string, series Version) (Program, error) {
	f := &finder{engine: engine, series: series, packaging: packagingOf(engine)}
	if len(f.packaging.Names) == 0 {
		return Program{}, spelling.Errorf("dbdyno cannot run the programs of %s; name a server that runs with %v",
			engine.Title(), option.DB)
	}

	if directory != "" {
		nearby := []string{directory, filepath.Join(directory, "bin"), filepath.Join(directory, "../sbin")}
		if found := f.search(ctx, nearby); len(found) > 0 {
			return found[0], nil
		}
		return Program{}, errors.Join(ctx.Err(), f.notFound(directory))
	}

	if found := f.search(ctx, f.homeAndPath()); len(found) > 0 {
		return found[0], nil
	}
	if found := f.search(ctx, f.usualDirectories()); len(found) > 0 {
		return slices.MaxFunc(found, func(a, b Program) int { return a.Version.Compare(b.Version) }), nil
	}
	return Program{}, errors.Join(ctx.Err(), f.notFound(""))
}

// finder is one Find under way.
type finder struct {
	engine    db.Scheme
	series    Version
	packaging *Packaging
	// rejections says why each program with the right name would not do.
	rejections []string
}

// search returns the suitable programs in some directories.
func (f *finder) search(ctx context.Context, directories []string) []Program {
	var found []Program
	for _, directory := range directories {
		for _, name := range f.packaging.Names {
			path := filepath.Join(directory, name)
			program, err := Identify(ctx, path)
			switch {
			case errors.Is(err, os.ErrNotExist):
			case err != nil:
				f.rejections = append(f.rejections, err.Error())
			case !f.suits(program):
				f.rejections = append(f.rejections, fmt.Sprintf("%s is %s", path, program))
			default:
				found = append(found, program)
			}
		}
	}
	return found
}

func (f *finder) suits(program Program) bool {
	if program.Engine != f.engine {
		return false
	}
	return f.series.IsZero() || f.series.Series(f.engine) == program.Version.Series(f.engine)
}

// homeAndPath returns the bin directory of the product's home, and then PATH. It leaves out relative directories.
func (f *finder) homeAndPath() []string {
	directories := filepath.SplitList(os.Getenv("PATH"))
	if home := os.Getenv(f.packaging.HomeVariable); home != "" {
		directories = slices.Insert(directories, 0, filepath.Join(home, "bin"))
	}
	return slices.DeleteFunc(directories, func(directory string) bool { return !filepath.IsAbs(directory) })
}

func (f *finder) usualDirectories() []string {
	var directories []string
	for _, pattern := range f.packaging.Directories {
		matches, _ := filepath.Glob(pattern) // the patterns are well-formed
		directories = append(directories, matches...)
	}
	return directories
}

// notFound returns the error of a search in the user's directory, or if that is empty in all the others.
func (f *finder) notFound(directory string) error {
	wanted := f.engine.Title()
	if !f.series.IsZero() {
		wanted += " " + f.series.Series(f.engine)
	}
	if directory != "" {
		wanted += " in " + directory
	}
	if len(f.rejections) > 0 {
		wanted += " (" + f.rejections[0] + ")"
	}

	if directory != "" {
		return spelling.Errorf("found no %s; %v is the directory that holds %s",
			wanted, option.BinDir, f.packaging.Names[0])
	}
	return spelling.Errorf("found no %s; install the package %s, or name its directory with %v",
		wanted, f.packaging.Packages, option.BinDir)
}
