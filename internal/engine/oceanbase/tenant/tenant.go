// Package tenant makes an OceanBase tenant for benchmarks, sets the cluster's parameters for them, and undoes both.
package tenant

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// Size is what a tenant has on each of its observers.
type Size struct {
	CPUs   int           `json:"cpus"`
	Memory bytesize.Size `json:"memory_bytes"`
	// LogDisk is 0 on 3.x, where all tenants share the log's disk.
	LogDisk bytesize.Size `json:"log_disk_bytes"`
}

func (s Size) or(other Size) Size {
	return Size{cmp.Or(s.CPUs, other.CPUs), cmp.Or(s.Memory, other.Memory), cmp.Or(s.LogDisk, other.LogDisk)}
}

func (s Size) String() string {
	text := fmt.Sprintf("%d CPUs and %s of memory", s.CPUs, s.Memory)
	if s.LogDisk > 0 {
		text += fmt.Sprintf(", with %s for its log", s.LogDisk)
	}
	return text
}

// Request is a tenant as the user asked for it.
type Request struct {
	Name, Database string
	// Size is zero in the parts that are to be all that is free.
	Size
	// Password is that of its root. Without one, only this host and the observers' own may connect.
	Password db.Secret
	// AllowHosts is a list for ob_tcp_invited_nodes. With a password, the default is any host.
	AllowHosts string
	// Parameters and Variables are set beside those for benchmarks, or in their place.
	Parameters, Variables map[string]string
	// Journal is a directory for this tenant alone, which is made if need be.
	Journal string
}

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
	// URL leads to the tenant's database, and Target too, with the password.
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

// add is for a statement in sys.
func (r *Report) add(sql string) { r.Statements = append(r.Statements, Statement{sys, sql}) }

const sys = "sys"

var (
	// A name leaves room for what is added to it for the unit and the pool.
	plainName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,47}$`)
	settingName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	hostList    = regexp.MustCompile(`^[\w.:%/]+(,[\w.:%/]+)*$`)
)

// CheckName refuses what cannot be the name of a tenant for benchmarks.
func CheckName(name string) error {
	if !plainName.MatchString(name) || slices.Contains([]string{sys, "all", "all_user", "all_meta", "diag"}, strings.ToLower(name)) {
		return fmt.Errorf("%q cannot name a tenant; use up to 48 letters, digits and _, beginning with a letter, and none of OceanBase's own names", name)
	}
	return nil
}

// check finds what no cluster would take.
func (r *Request) check() error {
	errs := []error{CheckName(r.Name)}
	problem := func(wrong bool, text string) {
		if wrong {
			errs = append(errs, errors.New(text))
		}
	}
	problem(!plainName.MatchString(r.Database), "--database: use up to 48 letters, digits and _, beginning with a letter")
	problem(r.CPUs < 0, "--cpus: give a number from 1")
	problem(r.Memory != 0 && r.Memory < leastMemory, "--memory: a unit needs at least "+leastMemory.String())
	problem(r.LogDisk != 0 && r.LogDisk < leastLogDisk, "--log-disk: a unit needs at least "+leastLogDisk.String())
	problem(r.AllowHosts != "" && !hostList.MatchString(r.AllowHosts), "--allow-hosts: give addresses with commas, as in 10.0.0.%,10.1.0.0/16")
	problem(r.AllowHosts != "" && r.Password == "", "--allow-hosts would let other hosts in as a root without a password; set DBDYNO_TENANT_PASSWORD")
	problem(strings.ContainsRune(string(r.Password), 0), "the tenant's password holds a zero byte")
	problem(r.Variables[invited] != "", "--set-global "+invited+": use --allow-hosts")
	for _, settings := range []map[string]string{r.Parameters, r.Variables} {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			problem(!settingName.MatchString(name), fmt.Sprintf("%q is not the name of a setting", name))
			problem(db.LooksSecret(name, settings[name]) || engine.IsOceanBaseSecret(name, settings[name]), name+" may hold a secret, which the journal would keep; set it yourself")
		}
	}
	return errors.Join(errs...)
}

// rootOf is the account of a tenant's root, by the same way as sys was reached.
func rootOf(admin db.Target, tenant, database string, password db.Secret) db.Target {
	admin.User = mysql.Account{User: "root", Tenant: tenant, Cluster: mysql.ParseAccount(admin.User).Cluster}.String()
	admin.Scheme, admin.Database, admin.Password = db.OceanBase, database, password
	return admin
}

// quote makes a literal for a session with the default sql_mode, where a backslash escapes.
func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}
