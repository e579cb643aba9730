package cli

import (
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	jobs "github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// What the config commands use until they are on the table of options.

var (
	findProgram = jobs.FindProgram
	isLocal     = jobs.IsLocal
	errFault    = usage.ErrFault
)

type problems []error

func (p *problems) add(err error) { *p = append(*p, err) }

type selection struct {
	db.Target
	named  bool
	engine *engine.Engine
	server *server.Server
}

type targetFlags struct {
	url, passwordFile, server string
	bridge                    tableFlags
}

func serverFlag(flags *pflag.FlagSet, directory *string) {
	flags.StringVar(directory, option.Server.Name, "", option.Server.Help)
}

func (f *targetFlags) registerBridge(flags *pflag.FlagSet) {
	for _, o := range []*option.Option{option.JDBCJar.Option, option.JDBCDialect.Option, option.JDBCDriver.Option} {
		flags.AddFlag(newFlag(o, option.ConfigLint, &f.bridge))
	}
}

func (f *targetFlags) resolve(p *problems, env Env, _ bool) selection {
	f.bridge.app, f.bridge.verb = &app{}, option.ConfigLint
	values, err := f.bridge.values()
	p.add(err)
	p.add(option.DB.Set(values, f.url))
	p.add(option.Server.Set(values, f.server))
	p.add(option.PasswordFile.Set(values, f.passwordFile))
	silent := func(string, ...any) {}
	d, err := jobs.ResolveDatabase(jobs.Description{Options: values}, jobs.Environment{Getenv: env.Getenv, Notef: silent})
	p.add(err)
	return selection{d.Target, d.Named, d.Engine, d.Server}
}
