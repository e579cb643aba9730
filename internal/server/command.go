package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Command carries out the verbs of `dbdyno server` on a server that exists, or in a dry run only checks them.
// Each method returns a line on what it did or would do. An empty line leaves the server's status to say that.
type Command struct {
	Server *Server
	DryRun bool
}

// Start starts the server with a change.
func (c Command) Start(ctx context.Context, change Change) (string, error) {
	s := c.Server
	if !c.DryRun {
		return "", s.Start(ctx, change)
	}
	if err := s.CheckStart(ctx, change); err != nil {
		return "", err
	}
	return fmt.Sprintf("Would start %s on port %d, unless it runs.", s.Program, cmp.Or(change.Port, s.Port)), nil
}

// Stop shuts the server down, or with kill ends it at once.
func (c Command) Stop(ctx context.Context, kill bool) (string, error) {
	s := c.Server
	switch {
	case c.DryRun:
		return fmt.Sprintf("Would stop the server if it runs; it is %s.", s.State()), nil
	case !s.isRunning():
		return "The server was already stopped.", s.Stop(ctx) // which still undoes what a killed command left
	case kill:
		return "Killed the server.", s.Kill(ctx)
	default:
		return "Stopped the server.", s.Stop(ctx)
	}
}

// SnapshotOptions are the options of Command.Snapshot.
type SnapshotOptions struct {
	// Replace lets the new snapshot take the place of one with the same name.
	Replace bool
	// Delete removes a snapshot, and takes none.
	Delete bool
}

// Snapshot takes or deletes a snapshot.
func (c Command) Snapshot(ctx context.Context, name string, options SnapshotOptions) (string, error) {
	switch {
	case options.Delete && (name == "" || options.Replace):
		return "", usage.Errorf("--delete takes the name of a snapshot, and no --replace")
	case options.Delete:
		return c.deleteSnapshot(name)
	case c.DryRun:
		name, err := c.Server.CheckSnapshot(name, options.Replace)
		return "Would take the snapshot " + name + ".", err
	default:
		start := time.Now()
		snapshot, err := c.Server.Snapshot(ctx, name, options.Replace)
		return "Took " + describeCopy(snapshot, time.Since(start)), err
	}
}

func (c Command) deleteSnapshot(name string) (string, error) {
	if c.DryRun {
		_, err := c.Server.FindSnapshot(name)
		return "Would delete the snapshot " + name + ".", err
	}
	return "Deleted the snapshot " + name + ".", c.Server.DeleteSnapshot(name)
}

// Restore puts a snapshot in place of the server's data.
func (c Command) Restore(ctx context.Context, name string) (string, error) {
	if c.DryRun {
		snapshot, err := c.Server.CheckRestore(name)
		return fmt.Sprintf("Would replace the server's data with the %s of the snapshot %s.",
			snapshot.Total().Size, snapshot.Name), err
	}
	start := time.Now()
	snapshot, err := c.Server.Restore(ctx, name)
	return "Restored " + describeCopy(snapshot, time.Since(start)), err
}

func describeCopy(snapshot Snapshot, elapsed time.Duration) string {
	method := "copied"
	if snapshot.Cloned {
		method = "by reflink"
	}
	total := snapshot.Total()
	return fmt.Sprintf("the snapshot %s: %s in %s, %s in %.1f s.",
		snapshot.Name, total.Size, wording.Count(total.Files, "file"), method, elapsed.Seconds())
}

// Recover goes on with one of the two states that a killed experiment has left.
func (c Command) Recover(ctx context.Context, choice Choice) (string, error) {
	if choice == "" {
		return "", usage.Errorf("pass --use current for the data as it is, " +
			"or --use original for that before the trials")
	}
	if c.DryRun {
		kept, err := c.Server.CheckRecover(choice)
		return fmt.Sprintf("Would go on with the %s data, and keep the other as the snapshot %s.", choice, kept), err
	}
	kept, err := c.Server.Recover(ctx, choice)
	return fmt.Sprintf("The server has the %s data. The other is the snapshot %s.", choice, kept), err
}

// ParseEngine reads the --engine of `dbdyno server create`, which may name a product by another brand.
func ParseEngine(name db.Scheme) (db.Scheme, error) {
	if name != "" {
		return db.SchemeOf(string(name)), nil
	}
	choices := spelling.Words(db.WithBrands(Engines()))
	return "", spelling.Errorf("name the product with %v %s", option.Engine, option.Alternatives(choices))
}

// ParseTablespaces reads entries of the form NAME=DIR.
func ParseTablespaces(entries []string) (map[string]string, error) {
	var errs []error
	directories := map[string]string{}
	for _, entry := range entries {
		name, directory, hasDirectory := strings.Cut(entry, "=")
		if _, repeated := directories[name]; repeated || !hasDirectory {
			errs = append(errs, fmt.Errorf("--tablespace %q: write NAME=DIR, once for each name", entry))
		}
		directories[name] = directory
	}
	return directories, errors.Join(errs...)
}

// Destruction is what `dbdyno server destroy` has removed and left, or would remove.
type Destruction struct {
	Removed []string `json:"removed"`
	Left    []string `json:"left"`
	// Text says the same for a terminal.
	Text string `json:"-"`
}

// DestroyAndReport is Destroy with a report. A dry run only makes the report.
func DestroyAndReport(ctx context.Context, directory string, dryRun bool) (*Destruction, error) {
	removals, err := listRemovals(directory)
	if err != nil {
		return nil, err
	}
	destruction := &Destruction{Removed: removals, Left: []string{}}
	if dryRun {
		destruction.Text = wording.Plain(indentedList("Would remove:", removals))
		return destruction, nil
	}

	left, err := Destroy(ctx, directory)
	if err != nil {
		return nil, err
	}
	text := "Destroyed the server in " + directory + ".\n"
	if len(left) > 0 {
		destruction.Left = left
		text += indentedList("Left, since dbdyno did not make it:", left)
	}
	destruction.Text = wording.Plain(text)
	return destruction, nil
}

func indentedList(heading string, items []string) string {
	return heading + "\n  " + strings.Join(items, "\n  ") + "\n"
}
