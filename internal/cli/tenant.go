package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

const tenantExample = " --db " + tenant.ExampleURL

func (a *app) tenantCommand() *cobra.Command {
	command := &cobra.Command{Use: "tenant", Short: "Create an OceanBase tenant for benchmarks, and undo that"}
	return group(command,
		a.tenantCreateCommand(),
		a.tenantStatusCommand(),
		a.tenantCompactCommand(),
		a.tenantRevertCommand(),
	)
}

// tenantVerb describes one of the verbs on a tenant.
type tenantVerb struct {
	hasJournal, hasDryRun bool
	run                   func(context.Context, *tenant.Command) (tenant.Outcome, error)
}

// addTenantVerb gives a command the flags and the argument that all verbs on a tenant have, and makes it run the verb.
func (a *app) addTenantVerb(command *cobra.Command, verb tenantVerb) {
	var passwordFile string
	given := &tenant.Command{Name: "bench", Getenv: a.Getenv}
	given.FindPassword = func(target *db.Target) error {
		return job.FindPassword(target, passwordFile, a.invocation().Environment())
	}

	flags := command.Flags()
	flags.StringVar(&given.URL, "db", "", "the `URL` of root in the sys tenant (or $DBDYNO_DB)")
	flags.StringVar(&passwordFile, "password-file", "", "read its password from `FILE` (or $DBDYNO_PASSWORD)")
	if verb.hasJournal {
		flags.StringVar(&given.Journal, "journal", "",
			"the `DIR` with the old values (default one below ~/.local/state/dbdyno/tenants)")
	}
	if verb.hasDryRun {
		flags.BoolVar(&given.DryRun, "dry-run", false, "show the statements, and connect to nothing")
		flags.StringVar(&given.Engine, "engine", string(obinfo.Scheme), "the `ENGINE` that a dry run assumes")
		flags.StringVar(&given.Version, "engine-version", "",
			"the `VERSION` that a dry run assumes (default the newest)")
	}
	a.jsonFlag(flags)

	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		// An empty name is passed on and refused, or an unset shell variable would drop the default tenant.
		if len(args) > 0 {
			given.Name = args[0]
		}
		outcome, err := verb.run(command.Context(), given)
		for _, note := range outcome.Notes {
			a.console.Printf("note: %s", wording.Plain(note))
		}
		if err != nil {
			return err
		}
		return output(a, outcome.Report, outcome.Text)
	}
}

func (a *app) tenantCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a unit, a pool, a tenant and its database, and set the parameters for benchmarks",
		Example: "  dbdyno tenant create" + tenantExample + "\n" +
			"  dbdyno tenant create sysbench_tenant --cpus 144 --memory 60GB --dry-run --engine-version 3.1",
	}
	var options tenant.CreateOptions
	var passwordFile string
	run := func(ctx context.Context, c *tenant.Command) (tenant.Outcome, error) {
		if passwordFile != "" {
			options.ReadPassword = func() (db.Secret, error) { return a.readTenantPassword(passwordFile) }
		}
		return c.Create(ctx, options)
	}
	a.addTenantVerb(command, tenantVerb{hasJournal: true, hasDryRun: true, run: run})

	flags := command.Flags()
	plainFlag(flags, &options.Size.CPUs, option.Whole(1, 1<<16), "cpus", "on each observer (default all that are free)")
	parsedFlag(flags, &options.Size.Memory, "memory",
		"the `SIZE` on each observer (default all that is free)", tenant.ParseSize)
	parsedFlag(flags, &options.Size.LogDisk, "log-disk",
		"the `SIZE` of its log on 4.x (default 3 times the memory, or what is free)", tenant.ParseSize)
	flags.StringVar(&options.Database, "database", "bench", "the `NAME` of the database to make in it")
	flags.StringVar(&passwordFile, "tenant-password-file", "",
		"read the password for its root from `FILE` (or $"+tenant.PasswordVariable+"; default that of sys)")
	flags.StringVar(&options.AllowHosts, "allow-hosts", "",
		"the `ADDRESSES` that may connect, as in 10.0.0.% (default all, if there is a password)")
	flags.StringArrayVar(&options.Parameters, "set", nil, "a further parameter, as `KEY=VALUE`; repeatable")
	flags.StringArrayVar(&options.Variables, "set-global", nil,
		"a further variable of the tenant, as `KEY=VALUE`; repeatable")
	markAllCommon(flags, "db", "cpus", "memory", "database", "set", "set-global", "dry-run")
	return command
}

// readTenantPassword reads a file as --password-file does, and names --tenant-password-file in its error.
func (a *app) readTenantPassword(file string) (db.Secret, error) {
	var root db.Target
	if err := job.FindPassword(&root, file, a.invocation().Environment()); err != nil {
		return "", errors.New(spelling.Message(err, tenantPasswordVocabulary{}))
	}
	return root.Password, nil
}

// tenantPasswordVocabulary is a spelling.Vocabulary in which --password-file is --tenant-password-file.
type tenantPasswordVocabulary struct{}

func (tenantPasswordVocabulary) Command(command spelling.Command) string { return command.String() }

func (tenantPasswordVocabulary) Flag(flag spelling.Flag) string {
	if flag.Name == option.PasswordFile.Name {
		flag.Name = "tenant-password-file"
	}
	return flag.String()
}

func (a *app) tenantStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "status [NAME]",
		Short:   "Show what dbdyno has made and changed for a tenant",
		Example: "  dbdyno tenant status" + tenantExample,
	}
	run := func(ctx context.Context, c *tenant.Command) (tenant.Outcome, error) { return c.Status(ctx) }
	a.addTenantVerb(command, tenantVerb{hasJournal: true, run: run})
	return command
}

func (a *app) tenantCompactCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "compact [NAME]",
		Short:   "Run a major compaction and wait for it; on 3.x, of the whole cluster",
		Example: "  dbdyno tenant compact" + tenantExample,
	}
	run := func(ctx context.Context, c *tenant.Command) (tenant.Outcome, error) {
		return c.Compact(ctx, a.console.Printf)
	}
	a.addTenantVerb(command, tenantVerb{hasDryRun: true, run: run})
	return command
}

func (a *app) tenantRevertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "revert [NAME]",
		Short:   "Restore the old parameters, and with --drop remove the tenant too",
		Example: "  dbdyno tenant revert --drop" + tenantExample,
	}
	var drop bool
	run := func(ctx context.Context, c *tenant.Command) (tenant.Outcome, error) { return c.Revert(ctx, drop) }
	a.addTenantVerb(command, tenantVerb{hasJournal: true, hasDryRun: true, run: run})
	command.Flags().BoolVar(&drop, "drop", false, "also remove the tenant with all its data, its pool and its unit")
	return command
}
