package tenant

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Statement is SQL, with the tenant that it is run in. It holds no password.
type Statement struct {
	Tenant string `json:"tenant"`
	SQL    string `json:"sql"`
}

// Report is what a command did, would do, or found.
type Report struct {
	Tenant  string `json:"tenant"`
	Version string `json:"version"`
	// Exists is true if the tenant that dbdyno made is there when the command ends.
	Exists bool `json:"exists"`
	// URL leads to the tenant's database, and so does Target, which has the password.
	URL        string      `json:"url,omitempty"`
	Target     db.Target   `json:"-"`
	Size       Size        `json:"size"`
	Statements []Statement `json:"statements"`
	Changes    []Change    `json:"changes"`
	Notes      []string    `json:"notes"`
	Journal    string      `json:"journal,omitempty"`
}

func newReport(name, version string) *Report {
	return &Report{Tenant: name, Version: version, Statements: []Statement{}, Changes: []Change{}, Notes: []string{}}
}

func (r *Report) add(statements ...Statement) { r.Statements = append(r.Statements, statements...) }

func (r *Report) addInSys(statements ...string) {
	for _, sql := range statements {
		r.add(Statement{Tenant: sysTenant, SQL: sql})
	}
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// script returns the statements as SQL, with a comment wherever the tenant changes.
func (r *Report) script() string {
	var text strings.Builder
	var tenant string
	for _, statement := range r.Statements {
		if statement.Tenant != tenant {
			tenant = statement.Tenant
			text.WriteString("-- As root@" + tenant + ":\n")
		}
		text.WriteString(statement.SQL + ";\n")
	}
	return text.String()
}

// stateText describes the tenant and the changed settings.
func (r *Report) stateText() string {
	text := fmt.Sprintf("The tenant %s has %s on each observer of OceanBase %s.\n", r.Tenant, r.Size, r.Version)
	if !r.Exists {
		text = "The cluster has no tenant " + r.Tenant + " that dbdyno made.\n"
	}
	if len(r.Changes) == 0 {
		return text + "No setting is changed.\n"
	}

	rows := [][]string{{"Setting", "Scope", "Was", "Set to", "Is"}}
	for _, change := range r.Changes {
		rows = append(rows, []string{
			change.Name,
			string(change.Scope),
			wording.Plain(change.Original),
			wording.Plain(change.Applied),
			wording.Plain(change.Now),
		})
	}
	return text + textlayout.Columns("  ", rows)
}

func (r *Report) createdText() string {
	advice := fmt.Sprintf("Use it with --db '%s'. `dbdyno tenant revert %s` restores the old values.\n",
		r.URL, r.Tenant)
	return r.stateText() + advice
}

func (r *Report) compactedText() string { return "Compacted " + r.Tenant + ".\n" }

func (r *Report) revertedText() string {
	text := "Restored " + wording.Count(len(r.Changes), "setting") + ". "
	switch {
	case r.Exists:
		return text + "The tenant " + r.Tenant + " stays; --drop removes it with all its data.\n"
	case r.Journal != "":
		return text + "The resources that were made for " + r.Tenant + " stay; --drop removes them.\n"
	default:
		return text + "Nothing is left of what dbdyno made for " + r.Tenant + ".\n"
	}
}
