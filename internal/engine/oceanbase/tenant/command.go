package tenant

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

const (
	// PasswordVariable is the environment variable with the password of a new tenant's root.
	PasswordVariable = "DBDYNO_TENANT_PASSWORD"
	// ExampleURL is the URL of root in a sys tenant, for messages and help.
	ExampleURL = "oceanbase://root@sys@db1:2881"
)

// Command is a command on one tenant, as the user gave it. Its methods check it, and then carry it out or plan it.
type Command struct {
	Name string
	// URL leads to root in the sys tenant. The default is in DBDYNO_DB.
	URL string
	// Journal is the journal's directory. The default is below the user's state directory.
	Journal string
	DryRun  bool
	// Engine and Version are what a dry run assumes.
	Engine, Version string

	Getenv func(name string) string
	// FindPassword gives the target of URL its password.
	FindPassword func(*db.Target) error

	admin    db.Target
	problems usage.Problems
}

// Outcome is a command's report, with its text for a terminal. After a failure it has only the notes.
type Outcome struct {
	Report *Report
	Text   string
	Notes  []string
}

// CreateOptions are the further options of Command.Create.
type CreateOptions struct {
	Size                 Size
	Database, AllowHosts string
	// Parameters and Variables have settings as KEY=VALUE.
	Parameters, Variables []string
	// ReadPassword, if it is set, reads the password for the tenant's root.
	ReadPassword func() (db.Secret, error)
}

// Create makes the tenant.
func (c *Command) Create(ctx context.Context, options CreateOptions) (Outcome, error) {
	c.resolveWithJournal()
	request := Request{
		Name:       c.Name,
		Database:   options.Database,
		Size:       options.Size,
		AllowHosts: options.AllowHosts,
		Journal:    c.Journal,
	}
	request.Password = c.tenantPassword(options.ReadPassword)
	request.Parameters = c.parseAssignments("--set", options.Parameters)
	request.Variables = c.parseAssignments("--set-global", options.Variables)
	if err := c.problems.Err(); err != nil {
		return Outcome{}, err
	}

	if c.DryRun {
		report, err := Plan(c.Version, request)
		return outcomeOf(report, (*Report).script, err)
	}
	report, err := Create(ctx, c.admin, request)
	return outcomeOf(report, (*Report).createdText, err)
}

// Status shows what dbdyno has made and changed for the tenant.
func (c *Command) Status(ctx context.Context) (Outcome, error) {
	c.resolveWithJournal()
	if err := c.problems.Err(); err != nil {
		return Outcome{}, err
	}
	report, err := status(ctx, c.admin, c.Name, c.Journal)
	return outcomeOf(report, (*Report).stateText, err)
}

// Compact runs a major compaction. It first says that this takes a while.
func (c *Command) Compact(ctx context.Context, say func(format string, args ...any)) (Outcome, error) {
	c.resolve()
	if err := c.problems.Err(); err != nil {
		return Outcome{}, err
	}

	if c.DryRun {
		return outcomeOf(planCompact(c.Version, c.Name), (*Report).script, nil)
	}
	say("Compacting, which takes some minutes.")
	report, err := compact(ctx, c.admin, c.Name)
	return outcomeOf(report, (*Report).compactedText, err)
}

// Revert restores the old settings. With drop it also removes the tenant.
func (c *Command) Revert(ctx context.Context, drop bool) (Outcome, error) {
	c.resolveWithJournal()
	if c.DryRun && c.Journal == "" {
		c.problems.Addf("a dry run of revert reads the journal; " +
			"give the --db that the tenant was created through, or --journal")
	}
	if err := c.problems.Err(); err != nil {
		return Outcome{}, err
	}

	if c.DryRun {
		report, err := PlanRevert(c.Name, c.Journal, drop)
		return outcomeOf(report, (*Report).script, err)
	}
	report, err := revert(ctx, c.admin, c.Name, c.Journal, drop)
	return outcomeOf(report, (*Report).revertedText, err)
}

func outcomeOf(report *Report, text func(*Report) string, err error) (Outcome, error) {
	if report == nil {
		return Outcome{}, err
	}
	if err != nil {
		return Outcome{Notes: report.Notes}, err
	}
	return Outcome{Report: report, Text: text(report), Notes: report.Notes}, nil
}

var versionNumbers = regexp.MustCompile(`^\d{1,4}(\.\d{1,4}){0,3}$`)

// resolve checks what all commands have, and finds root's target in sys. It reports whether it has found that target.
func (c *Command) resolve() bool {
	c.problems.Add(checkName(c.Name))
	if c.Engine != "" && c.Engine != string(obinfo.Scheme) {
		c.problems.Addf("--engine %s: only oceanbase has tenants", c.Engine)
	}
	if c.Version != "" && (!c.DryRun || !versionNumbers.MatchString(c.Version)) {
		c.problems.Addf("--engine-version is for a --dry-run, and is numbers such as 3.1 or 4.2.1")
	}

	url := cmp.Or(c.URL, c.Getenv("DBDYNO_DB"))
	if url == "" {
		if !c.DryRun {
			c.problems.Addf("name the cluster's sys tenant with --db or DBDYNO_DB, as in --db %s", ExampleURL)
		}
		return false
	}
	err := c.parseAdmin(url)
	c.problems.Add(err)
	c.problems.Add(c.FindPassword(&c.admin))
	return err == nil
}

func (c *Command) parseAdmin(url string) (err error) {
	c.admin, err = db.ParseTarget(url)
	if err != nil {
		return err
	}
	if c.admin.Scheme.Protocol() != db.MySQL {
		return fmt.Errorf("%s has no tenants; name OceanBase's sys tenant, as in --db %s",
			c.admin.Scheme.Title(), ExampleURL)
	}
	return nil
}

// resolveWithJournal is resolve that also gives the journal its default directory.
func (c *Command) resolveWithJournal() {
	hasAdmin := c.resolve()
	if !hasAdmin || c.Journal != "" {
		return
	}
	state := c.Getenv("XDG_STATE_HOME")
	if home := c.Getenv("HOME"); state == "" && home != "" {
		state = filepath.Join(home, ".local", "state")
	}

	if state != "" {
		c.Journal = filepath.Join(state, "dbdyno", "tenants", c.journalName())
	} else if !c.DryRun {
		c.problems.Addf("HOME is not set, so name a directory for the journal with --journal")
	}
}

// journalName names the tenant and the way to its cluster. Stored journals are found by this very name.
func (c *Command) journalName() string {
	host := c.admin.Hosts[0]
	parts := []string{c.Name, cmp.Or(host.Name, "localhost"), strconv.Itoa(cmp.Or(host.Port, obinfo.Port))}
	if cluster := obinfo.ParseAccount(c.admin.User).Cluster; cluster != "" {
		parts = append(parts, cluster)
	}
	return db.Escape(strings.TrimSuffix(strings.Join(parts, "-"), "-"))
}

// tenantPassword returns the password for the tenant's root, which by default is the password of root in sys.
func (c *Command) tenantPassword(read func() (db.Secret, error)) db.Secret {
	if read == nil {
		return cmp.Or(db.Secret(c.Getenv(PasswordVariable)), c.admin.Password, db.Secret(c.Getenv("DBDYNO_PASSWORD")))
	}
	password, err := read()
	c.problems.Add(err)
	return password
}

// parseAssignments takes the quotes off a value, since it may have been pasted from SQL.
func (c *Command) parseAssignments(flag string, assignments []string) map[string]string {
	values := map[string]string{}
	for _, assignment := range assignments {
		key, value, found := strings.Cut(assignment, "=")
		if !found {
			c.problems.Addf("%s %s: give KEY=VALUE", flag, key)
		}
		value = strings.TrimSpace(value)
		if len(value) > 1 && strings.HasPrefix(value, "'") && strings.HasSuffix(value, "'") {
			value = value[1 : len(value)-1]
		}
		values[strings.ToLower(strings.TrimSpace(key))] = value
	}
	return values
}
