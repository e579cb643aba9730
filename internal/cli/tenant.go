package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
	"github.com/dbdyno/dbdyno/internal/report"
)

const tenantExample = " --db oceanbase://root@sys@db1:2881"

func (a *app) tenantCommand() *cobra.Command {
	return group(&cobra.Command{Use: "tenant", Short: "Create an OceanBase tenant for benchmarks, and undo that"},
		a.tenantCreateCommand(), a.tenantStatusCommand(), a.tenantCompactCommand(), a.tenantRevertCommand())
}

// tenantJob is what the tenant commands have in common.
type tenantJob struct {
	url, passwordFile, engine, version string
	dryRun                             bool

	name, journal string
	admin         db.Target
	problems      problems
}

// tenantVerb is one of them. Without plan it has no dry run.
type tenantVerb struct {
	journaled bool
	// check reads the verb's own flags.
	check func(*tenantJob)
	plan  func(*tenantJob) (*tenant.Report, error)
	do    func(context.Context, *tenantJob) (*tenant.Report, error)
	text  func(*tenant.Report) string
}

func (a *app) tenantVerb(command *cobra.Command, v tenantVerb) *cobra.Command {
	j, flags := &tenantJob{}, command.Flags()
	flags.StringVar(&j.url, "db", "", "the `URL` of root in the sys tenant (or $DBDYNO_DB)")
	flags.StringVar(&j.passwordFile, "password-file", "", "read its password from `FILE` (or $DBDYNO_PASSWORD)")
	if v.journaled {
		flags.StringVar(&j.journal, "journal", "", "the `DIR` with the old values (default one below ~/.local/state/dbdyno/tenants)")
	}
	if v.plan != nil {
		flags.BoolVar(&j.dryRun, "dry-run", false, "show the statements, and connect to nothing")
		flags.StringVar(&j.engine, "engine", string(db.OceanBase), "the `ENGINE` that a dry run assumes")
		flags.StringVar(&j.version, "engine-version", "", "the `VERSION` that a dry run assumes (default the newest)")
	}
	a.jsonFlag(flags)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		j.name = append(args, "bench")[0] // an empty one is refused, or an unset variable would drop this tenant
		if j.read(a.Env, v.journaled); v.check != nil {
			v.check(j)
		}
		if err := errors.Join(j.problems...); err != nil {
			return usage.Mark(err)
		}
		var done *tenant.Report
		text := tenantScript
		if j.dryRun {
			done, err = v.plan(j)
		} else {
			done, err = v.do(command.Context(), j)
			text = v.text
		}
		for _, note := range cmp.Or(done, &tenant.Report{}).Notes {
			a.console.Printf("note: %s", report.Plain(note))
		}
		if err != nil {
			return err
		}
		return output(a, done, text(done))
	}
	return command
}

func (j *tenantJob) read(env Env, journaled bool) {
	p, url := &j.problems, cmp.Or(j.url, env.Getenv("DBDYNO_DB"))
	p.add(tenant.CheckName(j.name))
	if j.engine != "" && j.engine != string(db.OceanBase) {
		p.addf("--engine %s: only oceanbase has tenants", j.engine)
	}
	if j.version != "" && (!j.dryRun || !versionNumbers.MatchString(j.version)) {
		p.addf("--engine-version is for a --dry-run, and is numbers such as 3.1 or 4.2.1")
	}
	if url == "" {
		if !j.dryRun {
			p.addf("name the cluster's sys tenant with --db or DBDYNO_DB, as in%s", tenantExample)
		}
		return
	}
	var err error
	if j.admin, err = db.ParseTarget(url); err == nil && j.admin.Scheme.Protocol() != db.MySQL {
		err = fmt.Errorf("%s has no tenants; name OceanBase's sys tenant, as in%s", j.admin.Scheme.Title(), tenantExample)
	}
	p.add(errors.Join(err, findPassword(&j.admin, j.passwordFile, env)))
	if err != nil || !journaled || j.journal != "" {
		return
	}
	state, host := env.Getenv("XDG_STATE_HOME"), j.admin.Hosts[0]
	if home := env.Getenv("HOME"); state == "" && home != "" {
		state = filepath.Join(home, ".local", "state")
	}
	parts := []string{j.name, cmp.Or(host.Name, "localhost"), strconv.Itoa(cmp.Or(host.Port, mysql.OceanBasePort)), mysql.ParseAccount(j.admin.User).Cluster}
	if state != "" {
		j.journal = filepath.Join(state, "dbdyno", "tenants", db.Escape(strings.TrimSuffix(strings.Join(parts, "-"), "-")))
	} else if !j.dryRun {
		p.addf("HOME is not set, so name a directory for the journal with --journal")
	}
}

func (a *app) tenantCreateCommand() *cobra.Command {
	var r tenant.Request
	var passwordFile string
	var parameters, variables []string
	command := a.tenantVerb(&cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a unit, a pool, a tenant and its database, and set the parameters for benchmarks",
		Example: "  dbdyno tenant create" + tenantExample + "\n" +
			"  dbdyno tenant create sysbench_tenant --cpus 144 --memory 60GB --dry-run --engine-version 3.1",
	}, tenantVerb{
		journaled: true,
		check: func(j *tenantJob) {
			r.Name, r.Journal, r.Password = j.name, j.journal, cmp.Or(db.Secret(a.Getenv("DBDYNO_TENANT_PASSWORD")), j.admin.Password, db.Secret(a.Getenv("DBDYNO_PASSWORD")))
			if passwordFile != "" {
				var err error
				if r.Password, err = readPassword(passwordFile, a.Stderr); err != nil {
					j.problems.add(errors.New(strings.Replace(err.Error(), "--password-file", "--tenant-password-file", 1)))
				}
			}
			r.Parameters, r.Variables = j.assignments("set", parameters), j.assignments("set-global", variables)
		},
		plan: func(j *tenantJob) (*tenant.Report, error) { return tenant.Plan(j.version, r) },
		do:   func(ctx context.Context, j *tenantJob) (*tenant.Report, error) { return tenant.Create(ctx, j.admin, r) },
		text: func(done *tenant.Report) string {
			return tenantState(done) + "Use it with --db '" + done.URL + "'. `dbdyno tenant revert " + done.Tenant + "` restores the old values.\n"
		},
	})
	flags := command.Flags()
	flagtype.Int(flags, &r.CPUs, "cpus", 0, 1, 1<<16, "on each observer (default all that are free)")
	flagtype.Parsed(flags, &r.Memory, "memory", "the `SIZE` on each observer (default all that is free)", positiveSize)
	flagtype.Parsed(flags, &r.LogDisk, "log-disk", "the `SIZE` of its log on 4.x (default 3 times the memory, or what is free)", positiveSize)
	flags.StringVar(&r.Database, "database", "bench", "the `NAME` of the database to make in it")
	flags.StringVar(&passwordFile, "tenant-password-file", "", "read the password for its root from `FILE` (or $DBDYNO_TENANT_PASSWORD; default that of sys)")
	flags.StringVar(&r.AllowHosts, "allow-hosts", "", "the `ADDRESSES` that may connect, as in 10.0.0.% (default all, if there is a password)")
	flags.StringArrayVar(&parameters, "set", nil, "a further parameter, as `KEY=VALUE`; repeatable")
	flags.StringArrayVar(&variables, "set-global", nil, "a further variable of the tenant, as `KEY=VALUE`; repeatable")
	return command
}

// positiveSize keeps 0GB from passing for the default, which is everything.
func positiveSize(text string) (bytesize.Size, error) {
	size, err := bytesize.Parse(text)
	if err == nil && size == 0 {
		err = errors.New("give a size above 0")
	}
	return size, err
}

// assignments takes the quotes off a value that was pasted from SQL.
func (j *tenantJob) assignments(flag string, list []string) map[string]string {
	values := map[string]string{}
	for _, assignment := range list {
		key, value, found := strings.Cut(assignment, "=")
		if !found {
			j.problems.addf("--%s %s: give KEY=VALUE", flag, key)
		}
		if value = strings.TrimSpace(value); len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			value = value[1 : len(value)-1]
		}
		values[strings.ToLower(strings.TrimSpace(key))] = value
	}
	return values
}

func (a *app) tenantStatusCommand() *cobra.Command {
	return a.tenantVerb(&cobra.Command{
		Use: "status [NAME]", Short: "Show what dbdyno has made and changed for a tenant", Example: "  dbdyno tenant status" + tenantExample,
	}, tenantVerb{journaled: true, text: tenantState, do: func(ctx context.Context, j *tenantJob) (*tenant.Report, error) {
		return tenant.Status(ctx, j.admin, j.name, j.journal)
	}})
}

func (a *app) tenantCompactCommand() *cobra.Command {
	return a.tenantVerb(&cobra.Command{
		Use: "compact [NAME]", Short: "Run a major compaction and wait for it; on 3.x, of the whole cluster", Example: "  dbdyno tenant compact" + tenantExample,
	}, tenantVerb{
		plan: func(j *tenantJob) (*tenant.Report, error) { return tenant.PlanCompact(j.version, j.name), nil },
		do: func(ctx context.Context, j *tenantJob) (*tenant.Report, error) {
			a.console.Printf("Compacting, which takes some minutes.")
			return tenant.Compact(ctx, j.admin, j.name)
		},
		text: func(done *tenant.Report) string { return "Compacted " + done.Tenant + ".\n" },
	})
}

func (a *app) tenantRevertCommand() *cobra.Command {
	var drop bool
	command := a.tenantVerb(&cobra.Command{
		Use: "revert [NAME]", Short: "Restore the old parameters, and with --drop remove the tenant too", Example: "  dbdyno tenant revert --drop" + tenantExample,
	}, tenantVerb{
		journaled: true,
		check: func(j *tenantJob) {
			if j.dryRun && j.journal == "" {
				j.problems.addf("a dry run of revert reads the journal; give the --db that the tenant was created through, or --journal")
			}
		},
		plan: func(j *tenantJob) (*tenant.Report, error) { return tenant.PlanRevert(j.name, j.journal, drop) },
		do: func(ctx context.Context, j *tenantJob) (*tenant.Report, error) {
			return tenant.Revert(ctx, j.admin, j.name, j.journal, drop)
		},
		text: func(done *tenant.Report) string {
			text := "Restored " + report.Count(len(done.Changes), "setting") + ". "
			switch {
			case done.Exists:
				return text + "The tenant " + done.Tenant + " stays; --drop removes it with all its data.\n"
			case done.Journal != "":
				return text + "The resources that were made for " + done.Tenant + " stay; --drop removes them.\n"
			default:
				return text + "Nothing is left of what dbdyno made for " + done.Tenant + ".\n"
			}
		},
	})
	command.Flags().BoolVar(&drop, "drop", false, "also remove the tenant with all its data, its pool and its unit")
	return command
}

// tenantScript is SQL, with a comment wherever the tenant changes.
func tenantScript(plan *tenant.Report) string {
	var text, current string
	for _, statement := range plan.Statements {
		if statement.Tenant != current {
			current = statement.Tenant
			text += "-- As root@" + current + ":\n"
		}
		text += statement.SQL + ";\n"
	}
	return text
}

func tenantState(r *tenant.Report) string {
	text := fmt.Sprintf("The tenant %s has %s on each observer of OceanBase %s.\n", r.Tenant, r.Size, r.Version)
	if !r.Exists {
		text = "The cluster has no tenant " + r.Tenant + " that dbdyno made.\n"
	}
	if len(r.Changes) == 0 {
		return text + "No setting is changed.\n"
	}
	rows := [][]string{{"Setting", "Scope", "Was", "Set to", "Is"}}
	for _, change := range r.Changes {
		rows = append(rows, []string{change.Name, string(change.Scope), report.Plain(change.Original), report.Plain(change.Applied), report.Plain(change.Now)})
	}
	return text + report.Columns("  ", rows)
}
