package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

func serverFlag(flags *pflag.FlagSet, directory *string) {
	flags.StringVar(directory, "server", "", "use the managed server in `DIR`")
}

// useServer makes a managed server's database the one to work on.
func (s *selection) useServer(directory string) (err error) {
	s.Scheme, s.named = db.Postgres, true // any server will do, to check the other flags
	if err := needLinux("--server", "name a running database with --db"); err != nil {
		return err
	}
	if s.server, err = server.Open(directory); err != nil {
		return fmt.Errorf("--server: %w", err)
	}
	s.Target, err = s.server.Target()
	return err
}

// withServer does a job with its managed server running, if it has one, and leaves that as it found it.
func (a *app) withServer(ctx context.Context, j *job, do func() error) error {
	if j.server == nil || j.dryRun {
		return do()
	}
	j.server.Say = a.console.Printf
	if j.waits {
		return a.withInstruments(ctx, j, do)
	}
	done, err := j.server.Use(ctx)
	if err != nil {
		return err
	}
	j.run.Place(j.server)
	err = a.watchServer(ctx, j.server, do)
	return a.alsoFailed(err, done())
}

// watchServer does some work on a running server. If the server dies meanwhile, it adds the cause from the server's log.
func (a *app) watchServer(ctx context.Context, s *server.Server, do func() error) error {
	watch := s.Watch()
	err := do()
	death := watch.Death(ctx, err != nil)
	if death != nil && (err == nil || isReported(err)) {
		a.console.Printf("error: %s", strings.ReplaceAll(death.Error(), "\n", "\n  "))
		return err
	}
	return errors.Join(death, err)
}

// isReported is true of an error that only stands for an exit code.
func isReported(err error) bool {
	_, isCode := errors.AsType[exitError](err)
	return isCode || errors.Is(err, errFault)
}

// alsoFailed adds the failure of putting a server back to the outcome of the work, so that neither hides the other.
func (a *app) alsoFailed(work, puttingBack error) error {
	if puttingBack != nil && (isReported(work) || errors.Is(work, context.Canceled)) {
		a.console.Printf("error: %s", strings.ReplaceAll(puttingBack.Error(), "\n", "\n  "))
		return work
	}
	return errors.Join(work, puttingBack)
}

// locateTablespaces checks the names of a managed server's tablespaces. On MariaDB it puts each one's directory in its place.
func (j *job) locateTablespaces() error {
	spaces := j.load.Spec.Layout.Tablespaces
	if j.server == nil || j.server.Engine != db.MariaDB {
		return nil
	}
	for table, name := range spaces {
		home, known := j.server.Layout.Tablespaces[name]
		if !known {
			return fmt.Errorf("--tablespace %s: the server was created with the tablespaces [%s]", name, strings.Join(slices.Sorted(maps.Keys(j.server.Layout.Tablespaces)), " "))
		}
		spaces[table] = home.Data()
	}
	return nil
}

// temporaryServer is the one that bench is to make, or nil.
func (a *app) temporaryServer(command *cobra.Command, setup *setupFlags, j *job) (*server.Request, error) {
	if j.named || j.engine.Embedded {
		if name := firstChanged(setup.own); name != "" {
			return nil, usage.Mark(fmt.Errorf("--%s is for a temporary server, which --engine makes, as in --engine postgres", name))
		}
		return nil, nil
	}
	if j.dryRun && firstChanged(setup.own) == "" { // so that it needs no server to be installed
		return nil, nil
	}
	if len(j.load.Spec.Layout.Tablespaces) > 0 {
		return nil, usage.Mark(errors.New("--tablespace: a temporary server has none; `dbdyno server create --tablespace` makes one that has"))
	}
	inputs := sizingFlags{size: j.load.Spec.Size, terminals: j.run.Terminals}.inputs()
	request, err := a.request(command.Context(), setup, j.Scheme, inputs, os.TempDir())
	return &request, err
}
