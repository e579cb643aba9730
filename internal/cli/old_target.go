package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/server"
)

// targetFlags say which database a command works on.
type targetFlags struct {
	accessFlags
	url, passwordFile string
	server            string
	preset            db.Target // from a props file; without a scheme if there is none
}

func (f *targetFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.url, "db", "", "a `URL`: sqlite:FILE, ENGINE://USER@HOST/DB or jdbc:... (or $DBDYNO_DB)")
	serverFlag(flags, &f.server)
	flags.StringVar(&f.passwordFile, "password-file", "", "read the password from `FILE` (or $DBDYNO_PASSWORD)")
	f.accessFlags.register(flags, "for bench a temporary server, and for a dry run what to assume")
	_ = command.Flags().SetAnnotation("engine", choicesAnnotation, spelling.Words(engineNames()))
}

// selection is the database that the flags name.
type selection struct {
	db.Target
	// named is false if there is no URL. Then Target has only its scheme.
	named bool
	// engine is what the URL or --engine promises, before any server has been asked.
	engine *engine.Engine
	// server is set if the database is a managed server's.
	server *server.Server
}

// resolve reads the flags and the environment. Only bench and a dry run can do without a URL.
func (f *targetFlags) resolve(p *problems, env Env, optional bool) selection {
	f.assumed = db.SchemeOf(string(f.assumed))
	url := cmp.Or(f.url, env.Getenv("DBDYNO_DB"))
	s := selection{Target: db.Target{Scheme: cmp.Or(f.assumed, db.SQLite)}, named: url != ""}
	temporary := optional && f.url == "" && f.server == "" && f.assumed != "" && f.assumed != db.SQLite
	switch {
	case f.server != "":
		if f.url != "" {
			p.add(errors.New("--db and --server: name one database"))
		}
		p.add(s.useServer(f.server))
	case temporary && (!f.dryRun || !s.named):
		if s.named = false; !f.dryRun && len(f.bridge.Jars) > 0 {
			p.add(errors.New("--jdbc-jar: a temporary server is reached natively; start one with `dbdyno server create`, and name its jdbc: URL with --db"))
		}
	case f.url == "" && f.preset.Scheme != "":
		s.Target, s.named = f.preset, true
	case s.named:
		target, err := f.bridge.Parse(url)
		if p.add(err); err == nil {
			s.Target = target
		} else {
			s.Scheme = db.Postgres // any server will do, to check the other flags
		}
	case !optional && !f.dryRun:
		p.add(errors.New("name a database with --db, DBDYNO_DB or --server, as in --db sqlite:tpcc.db or --db postgres://USER@HOST/DB"))
	}
	if !f.dryRun && f.assumed != "" && !temporary && (f.assumed != db.SQLite || s.named) && (s.server == nil || f.assumed != s.Scheme) {
		p.add(errors.New("--engine starts a temporary server for bench, or says what a --dry-run assumes; to use a server that exists, name it with --db or --server alone"))
	}
	if env.share == nil { // a shard gets the whole target apart from its command line
		p.add(s.CheckHiddenValues())
	}
	var err error
	s.engine, err = f.assume(s.Target)
	p.add(err)
	if s.server == nil {
		p.add(findPassword(&s.Target, f.passwordFile, env))
	}
	return s
}

// findPassword takes a file's password before the target's own, and that before the environment's.
func findPassword(target *db.Target, file string, env Env) (err error) {
	if file != "" {
		target.Password, err = readPassword(file, env.Stderr)
	}
	target.Password = cmp.Or(target.Password, db.Secret(env.Getenv("DBDYNO_PASSWORD")))
	return err
}

// readPassword returns the first line of a file that is not empty, however an editor saved it.
func readPassword(path string, notes io.Writer) (db.Secret, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return "", fmt.Errorf("--password-file: %w", err)
	}
	for _, line := range lines {
		if text := textfile.Trim(line.Text); text != "" {
			if text != line.Text {
				_, _ = fmt.Fprintf(notes, "note: %s:%d: the blanks around the password are left out; if they belong to it, use DBDYNO_PASSWORD\n", path, line.Number)
			}
			return db.Secret(text), nil
		}
	}
	return "", fmt.Errorf("--password-file: %s is empty", path)
}
