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
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

// sysTenant is the tenant from which all others are managed.
const sysTenant = "sys"

// Size is what a tenant has on each of its observers.
type Size struct {
	CPUs   int           `json:"cpus"`
	Memory bytesize.Size `json:"memory_bytes"`
	// LogDisk is 0 on 3.x, where all tenants share the log's disk.
	LogDisk bytesize.Size `json:"log_disk_bytes"`
}

// ParseSize reads a part of a Size. It keeps 0GB from passing for the default, which is all that is free.
func ParseSize(text string) (bytesize.Size, error) {
	size, err := bytesize.Parse(text)
	if err == nil && size == 0 {
		return 0, errors.New("give a size above 0")
	}
	return size, err
}

// withDefaults fills in the parts that are zero.
func (s Size) withDefaults(defaults Size) Size {
	return Size{
		CPUs:    cmp.Or(s.CPUs, defaults.CPUs),
		Memory:  cmp.Or(s.Memory, defaults.Memory),
		LogDisk: cmp.Or(s.LogDisk, defaults.LogDisk),
	}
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
	// Password is the password of the tenant's root. Without one, only this host and the observers' own may connect.
	Password db.Secret
	// AllowHosts is a list for ob_tcp_invited_nodes. With a password, the default is any host.
	AllowHosts string
	// Parameters and Variables are set beside the settings for benchmarks, or in their place.
	Parameters, Variables map[string]string
	// Journal is a directory for this tenant alone, which is made if need be.
	Journal string
}

var (
	// plainName leaves room for what is added to a name for the unit and the pool.
	plainName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,47}$`)
	settingName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	hostList    = regexp.MustCompile(`^[\w.:%/]+(,[\w.:%/]+)*$`)

	reservedNames = []string{sysTenant, "all", "all_user", "all_meta", "diag"}
)

// checkName refuses what cannot be the name of a tenant for benchmarks.
func checkName(name string) error {
	if !plainName.MatchString(name) || slices.Contains(reservedNames, strings.ToLower(name)) {
		return fmt.Errorf("%q cannot name a tenant; use up to 48 letters, digits and _, beginning with a letter, "+
			"and none of OceanBase's own names", name)
	}
	return nil
}

// problems finds what no cluster would take.
func (r *Request) problems() usage.Problems {
	var problems usage.Problems
	problems.Add(checkName(r.Name))
	if !plainName.MatchString(r.Database) {
		problems.Addf("--database: use up to 48 letters, digits and _, beginning with a letter")
	}
	r.checkSize(&problems)
	r.checkAccess(&problems)
	checkSettings(r.Parameters, &problems)
	checkSettings(r.Variables, &problems)
	return problems
}

func (r *Request) checkSize(problems *usage.Problems) {
	if r.CPUs < 0 {
		problems.Addf("--cpus: give a number from 1")
	}
	if r.Memory != 0 && r.Memory < leastMemory {
		problems.Addf("--memory: a unit needs at least %s", leastMemory)
	}
	if r.LogDisk != 0 && r.LogDisk < leastLogDisk {
		problems.Addf("--log-disk: a unit needs at least %s", leastLogDisk)
	}
}

func (r *Request) checkAccess(problems *usage.Problems) {
	if r.AllowHosts != "" && !hostList.MatchString(r.AllowHosts) {
		problems.Addf("--allow-hosts: give addresses with commas, as in %s", "10.0.0.%,10.1.0.0/16")
	}
	if r.AllowHosts != "" && r.Password == "" {
		problems.Addf("--allow-hosts would let other hosts in as a root without a password; set %s", PasswordVariable)
	}
	if strings.ContainsRune(string(r.Password), 0) {
		problems.Addf("the tenant's password holds a zero byte")
	}
	if r.Variables[invitedNodes] != "" {
		problems.Addf("--set-global %s: use --allow-hosts", invitedNodes)
	}
}

func checkSettings(settings map[string]string, problems *usage.Problems) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !settingName.MatchString(name) {
			problems.Addf("%q is not the name of a setting", name)
		}
		if value := settings[name]; db.LooksSecret(name, value) || obinfo.IsSecret(name, value) {
			problems.Addf("%s may hold a secret, which the journal would keep; set it yourself", name)
		}
	}
}

// rootTarget returns the target of a tenant's root, who is reached by the same way as sys was.
func rootTarget(admin db.Target, tenant, database string, password db.Secret) db.Target {
	account := obinfo.Account{User: "root", Tenant: tenant, Cluster: obinfo.ParseAccount(admin.User).Cluster}
	root := admin
	root.Scheme = obinfo.Scheme
	root.User = account.String()
	root.Database = database
	root.Password = password
	return root
}
