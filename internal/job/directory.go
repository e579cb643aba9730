package job

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

// DefaultDirectory returns the path of a result that gets no --out. The kind ends its name.
func DefaultDirectory(kind string) string {
	return filepath.Join("dbdyno-results", time.Now().Format("20060102-150405")+"-"+kind)
}

// ResultKind returns the end of the name of the directory that a run gets without --out.
func (j *Job) ResultKind() string {
	kind := j.Workload.Name() + "-" + j.Engine.Name
	if part := j.Run.Part; part.Count > 0 {
		kind += fmt.Sprintf("-shard%dof%d", part.Index, part.Count)
	}
	return kind
}

// mostInOneSecond bounds the default directories that have the same time in their names.
const mostInOneSecond = 1000

// ClaimDirectory makes the directory that --out names, or else a new one for that kind of result. Call it before any
// work is done that the directory could not hold.
func (inv *Invocation) ClaimDirectory(out, kind string) (*result.Directory, error) {
	if out != "" {
		if record.Exists(out) {
			return nil, usage.Errorf("%s holds a sweep or a tuning; name another directory with %v", out, option.Out)
		}
		if err := inv.CheckPage(out); err != nil {
			return nil, err
		}
	}

	path := cmp.Or(out, DefaultDirectory(kind))
	directory, err := result.Create(path)
	for n := 2; out == "" && errors.Is(err, fs.ErrExist) && n < mostInOneSecond; n++ {
		directory, err = result.Create(fmt.Sprint(path, "-", n))
	}
	switch {
	case errors.Is(err, result.ErrNameTaken):
		return nil, usage.Errorf("%w; move it, or name another directory with %v", err, option.Out)
	case errors.Is(err, fs.ErrExist):
		return nil, usage.Errorf("%s already holds a result; name another directory with %v", path, option.Out)
	case err != nil:
		return nil, spelling.Errorf("the result directory: %w; mend that, or name another with %v", err, option.Out)
	default:
		return directory, nil
	}
}
