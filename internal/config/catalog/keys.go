package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Key is a setting's name as a file writes it.
type Key struct {
	Name string // canonical
	// Loose is true if the server may lack the setting.
	Loose bool
	// Implied is the value that a prefix such as skip- gives it.
	Implied string
	// Scope is the rest of a key that does not set the setting itself, but its maximum, or that of one key cache,
	// replication channel or network interface.
	Scope string
}

// Resolve finds what a key stands for. If the catalog has no such setting, Name is the key in its canonical form.
func (c *Catalog) Resolve(key string) Key {
	switch {
	case c.Engine == db.YashanDB:
		return Key{Name: strings.ToUpper(key)}
	case c.Engine == Linux:
		return resolveSysctl(key)
	case IsMySQL(c.Engine):
		return c.resolveMySQL(key)
	}
	name := strings.ToLower(key)
	if renamed := map[string]string{"sort_mem": "work_mem", "vacuum_mem": "maintenance_work_mem", "ssl_ecdh_curve": "ssl_groups"}[name]; c.Has(renamed) {
		name = renamed
	}
	return Key{Name: name}
}

func optionName(text string) string { return strings.ReplaceAll(strings.ToLower(text), "-", "_") }

func (c *Catalog) resolveMySQL(text string) (key Key) {
	key.Name, key.Loose = strings.CutPrefix(optionName(text), "loose_")
	if scope, name, ok := strings.Cut(key.Name, "."); ok && c.Has(name) {
		key.Scope, key.Name = scope, name
	}
	prefix, rest, _ := strings.Cut(key.Name, "_")
	if implied, special := map[string]string{"skip": "OFF", "disable": "OFF", "enable": "ON", "maximum": "", "autoset": "", "plugin": ""}[prefix]; special &&
		(!c.Has(key.Name) || (implied == "OFF" && c.Has(rest))) && (prefix != "plugin" || c.Has(rest)) {
		if key.Name, key.Implied = rest, implied; prefix == "maximum" || prefix == "autoset" {
			key.Scope = prefix
		}
	}
	return key
}

// resolveSysctl takes a name with dots, or a path with slashes in which a dot is itself.
func resolveSysctl(name string) Key {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		name = strings.NewReplacer("/", ".", ".", "/").Replace(strings.TrimPrefix(name, "/"))
	}
	if name == "net.nf_conntrack_max" {
		name = "net.netfilter.nf_conntrack_max"
	}
	if parts := strings.Split(name, "."); len(parts) == 5 && parts[0] == "net" && (parts[2] == "conf" || parts[2] == "neigh") {
		scope := parts[3]
		parts[3] = "*"
		return Key{Name: strings.Join(parts, "."), Scope: scope}
	}
	return Key{Name: name}
}

// Overrides reports whether a key takes the place of an earlier one. For many keys, use a KeySet.
func (c *Catalog) Overrides(key, earlier string) bool {
	keys := c.NewKeySet()
	keys.Add(key)
	return keys.Overrides(earlier)
}

var accumulating = regexp.MustCompile(`^(plugin_load_add|optimizer_(switch|trace)|innodb_monitor_\w+|performance_schema_instrument|ignore_db_dirs?|(replicate|binlog)_\w*(do|ignore|rewrite)_(db|table))$`)

// Accumulates reports whether each line of a setting adds to a list.
func Accumulates(name string) bool { return accumulating.MatchString(name) }

// Reads reports whether the server reads an entry of its file: in a my.cnf, most groups are other programs'.
func (c *Catalog) Reads(entry conffile.Entry) bool {
	groups := []string{"mysqld", "server", "mysqld-" + c.Series()}
	if c.Engine == db.MariaDB {
		groups = append(groups, "mariadb", "mariadbd", "mariadb-"+c.Series(), "mariadbd-"+c.Series(), "client-server", "galera")
	}
	return !IsMySQL(c.Engine) || slices.Contains(groups, entry.Group)
}

// SyntaxOf is that of an engine's file.
func SyntaxOf(engine db.Scheme) conffile.Syntax {
	return map[db.Scheme]conffile.Syntax{db.Postgres: conffile.Postgres, db.OpenGauss: conffile.Postgres, db.MySQL: conffile.MySQL,
		db.MariaDB: conffile.MySQL, db.YashanDB: conffile.Yashan, Linux: conffile.Sysctl}[engine]
}
