package oceanbase

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

var assignment = regexp.MustCompile(`^\s*(\w+)\s*=?\s*(\([^)]*\)|'(?:[^']|'')*'|[\w.+-]+)\s*(?:,|$)`)

// readList reads names and values, without their quotes or brackets. If any names are given, it takes only those.
func readList(list string, names ...string) (map[string]string, *refusal) {
	values := map[string]string{}
	for list != "" {
		match := assignment.FindStringSubmatch(list)
		if match == nil || (len(names) > 0 && !slices.Contains(names, strings.ToLower(match[1]))) {
			return nil, syntaxError(list)
		}
		values[strings.ToLower(match[1])], list = unquote(strings.Trim(match[2], "()")), list[len(match[0]):]
	}
	return values, nil
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != '\'' {
		return text
	}
	return strings.NewReplacer("''", "'", `\\`, `\`, `\'`, "'").Replace(text[1 : len(text)-1])
}

func (c *session) bootstrap(zone string) *refusal {
	switch {
	case c.cluster.Bootstrapped:
		return refuse(4015, "HY000", "System error")
	case zone != c.options.Zone:
		return refuse(1210, "HY000", "Invalid argument")
	}
	c.cluster.Bootstrapped = true
	return nil
}

func (c *session) createUnit(match []string) *refusal {
	needed, optional := []string{"max_cpu", "memory_size"}, []string{"min_cpu", "log_disk_size", "max_iops", "min_iops", "iops_weight"}
	if !c.since4(0) {
		needed, optional = []string{"max_cpu", "max_memory", "max_iops", "max_disk_size", "max_session_num"}, []string{"min_cpu", "min_memory", "min_iops"}
	}
	values, refused := readList(match[2], append(optional, needed...)...)
	if refused != nil {
		return refused
	}
	if i := slices.IndexFunc(needed, func(name string) bool { return values[name] == "" }); i >= 0 {
		return refuse(1210, "HY000", "Incorrect arguments to %s", needed[i])
	}
	cpus, _ := strconv.ParseFloat(values["max_cpu"], 64)
	memory := parseSize(values["memory_size"] + values["max_memory"])
	logDisk := parseSize(cmp.Or(values["log_disk_size"], strconv.FormatInt(3*int64(memory), 10)))
	switch _, exists := c.cluster.Units[match[1]]; {
	case exists:
		return refuse(4649, "HY000", "resource unit '%s' already exist", match[1])
	case cpus < 1:
		return refuse(4659, "HY000", "invalid max_cpu value, min value is 1")
	case memory < bytesize.GB:
		return refuse(4659, "HY000", "invalid memory value, min value is 1G")
	case c.since4(0) && logDisk < 2*bytesize.GB:
		return refuse(4659, "HY000", "invalid LOG_DISK_SIZE value, min value is 2G")
	}
	c.cluster.Units[match[1]] = unit{c.nextID(), cpus, memory, logDisk}
	return nil
}

func (c *session) createPool(match []string) *refusal {
	values, refused := readList(match[2], "unit", "unit_num", "zone_list")
	u, found := c.cluster.Units[values["unit"]]
	least := parseSize(c.parameter(nil, "__min_full_resource_pool_memory"))
	switch taken := c.assigned(); {
	case refused != nil:
		return refused
	case c.cluster.Pools[match[1]] != nil:
		return refuse(4651, "HY000", "resource pool '%s' already exist", match[1])
	case !found:
		return refuse(4648, "HY000", "resource unit '%s' not exist", values["unit"])
	case values["zone_list"] != c.options.Zone:
		return refuse(4530, "HY000", "zone '%s' not exist", values["zone_list"])
	case values["unit_num"] != "1":
		return refuse(4656, "HY000", "resource pool unit num is bigger than zone server count")
	case u.Memory < least:
		return unsupported("unit min memory less than __min_full_resource_pool_memory")
	case taken.CPUs+u.CPUs > float64(c.options.CPUs) || taken.Memory+u.Memory > c.capacity() || (c.since4(0) && taken.LogDisk+u.LogDisk > c.options.LogDisk):
		return errorOf(4624)
	}
	c.cluster.Pools[match[1]] = &pool{Unit: values["unit"]}
	return nil
}

func (c *session) createTenant(match []string) *refusal {
	values, refused := readList(match[2], "resource_pool_list", "charset", "collate", "zone_list", "primary_zone", "locality", "replica_num")
	variables, badVariables := readList(match[3])
	mode := strings.ToLower(variables["ob_compatibility_mode"])
	delete(variables, "ob_compatibility_mode") // which can be set only here
	switch p := c.cluster.Pools[values["resource_pool_list"]]; {
	case refused != nil || badVariables != nil || c.checkGlobals(variables) != nil:
		return cmp.Or(refused, badVariables, c.checkGlobals(variables))
	case c.cluster.Tenants[match[1]] != nil:
		return refuse(5156, "HY000", "tenant '%s' already exist", match[1])
	case p == nil:
		return refuse(4650, "HY000", "resource pool '%s' not exist", values["resource_pool_list"])
	case p.Tenant != 0:
		return refuse(4626, "HY000", "resource pool '%s' has already been granted to a tenant", values["resource_pool_list"])
	case values["locality"] != "" && values["locality"] != "F@"+c.options.Zone:
		return refuse(1210, "HY000", "Incorrect arguments to locality")
	default:
		t := c.addTenant(match[1])
		p.Tenant, t.Variables, t.Oracle = t.ID, variables, mode == "oracle"
		return nil
	}
}

func (c *session) dropUnit(match []string) *refusal {
	if _, found := c.cluster.Units[match[2]]; !found && match[1] == "" {
		return refuse(4648, "HY000", "resource unit '%s' not exist", match[2])
	}
	for _, p := range c.cluster.Pools {
		if p.Unit == match[2] {
			return refuse(4634, "HY000", "resource unit '%s' is referenced by some resource pool", match[2])
		}
	}
	delete(c.cluster.Units, match[2])
	return nil
}

func (c *session) dropPool(match []string) *refusal {
	switch p := c.cluster.Pools[match[2]]; {
	case p == nil && match[1] == "":
		return refuse(4650, "HY000", "resource pool '%s' not exist", match[2])
	case p != nil && p.Tenant != 0:
		return refuse(4626, "HY000", "resource pool '%s' has already been granted to a tenant", match[2])
	}
	delete(c.cluster.Pools, match[2])
	return nil
}

func unknownTenant(name string) *refusal { return refuse(5157, "HY000", "Unknown tenant '%s'", name) }

// dropTenant without FORCE leaves the pool taken, as the tenant is then only put aside.
func (c *session) dropTenant(match []string) *refusal {
	t := c.cluster.Tenants[match[2]]
	switch {
	case t == nil && match[1] != "":
		return nil
	case t == nil:
		return unknownTenant(match[2])
	case t.Name == "sys":
		return unsupported("drop sys tenant")
	}
	for _, p := range c.cluster.Pools {
		if p.Tenant == t.ID && match[3] != "" {
			p.Tenant = 0
		}
	}
	for _, name := range t.Databases {
		c.backend.query("DROP DATABASE IF EXISTS " + c.backendName(t, name))
	}
	delete(c.cluster.Tenants, t.Name)
	return nil
}

func (c *session) alterTenant(match []string) *refusal {
	if t := c.cluster.Tenants[match[1]]; t != nil {
		return c.changeGlobals(t, match[2])
	}
	return unknownTenant(match[1])
}

func (c *session) setGlobal(match []string) *refusal { return c.changeGlobals(c.tenant, match[1]) }

func (c *session) changeGlobals(t *tenant, list string) *refusal {
	values, refused := readList(list)
	if refused = cmp.Or(refused, c.checkGlobals(values)); refused == nil {
		maps.Copy(t.Variables, values)
	}
	return refused
}

// about is the tenant that a statement names, which only sys may do, or else the session's.
func (c *session) about(name string) (*tenant, *refusal) {
	switch {
	case name == "":
		return c.tenant, nil
	case !c.inSys():
		return nil, needsPrivilege("SUPER")
	case c.cluster.Tenants[name] == nil:
		return nil, unknownTenant(name)
	default:
		return c.cluster.Tenants[name], nil
	}
}

var switches = map[string]string{"true": "True", "false": "False", "on": "True", "off": "False", "1": "True", "0": "False"}

func (c *session) setParameter(match []string) *refusal {
	name, value := strings.ToLower(match[1]), unquote(match[2])
	t, refused := c.about(match[3])
	if refused != nil {
		return refused
	}
	old := c.parameter(t, name)
	if old == "True" || old == "False" {
		if value = switches[strings.ToLower(value)]; value == "" {
			return refuse(4147, "HY000", "Invalid config")
		}
	}
	switch {
	case old == "":
		return refuse(5099, "HY000", "System config unknown")
	case definitions[name].ofTenant:
		t.Parameters[name] = value
	case !c.inSys():
		return needsPrivilege("SUPER")
	case match[3] != "":
		return refuse(1210, "HY000", "Invalid argument")
	default:
		c.cluster.Parameters[name] = value
	}
	return nil
}

func (c *session) setPassword(match []string) *refusal {
	if _, exists := c.tenant.Passwords[match[1]]; !exists {
		return refuse(1396, "HY000", "Operation ALTER USER failed for '%s'", match[1])
	}
	c.tenant.Passwords[match[1]] = unquote("'" + match[2] + "'")
	return nil
}

func (c *session) createDatabase(match []string) *refusal {
	if !slices.Contains(c.tenant.Databases, match[2]) {
		c.tenant.Databases = append(c.tenant.Databases, match[2])
	} else if match[1] == "" {
		return refuse(1007, "HY000", "Can't create database '%s'; database exists", match[2])
	}
	return nil
}

// freeze is for the whole cluster on 3.x. On 4.x it is no error that one is under way, but does nothing.
func (c *session) freeze(match []string) *refusal {
	t, refused := c.about(match[1])
	switch {
	case !c.since4(0) && match[1] != "":
		return syntaxError("TENANT")
	case !c.since4(0) && !c.inSys():
		return needsPrivilege("SUPER")
	case refused != nil:
		return refused
	case !c.compacting(t):
		t.Freezes, t.Frozen = t.Freezes+1, time.Now()
	case !c.since4(0):
		return refuse(4213, "HY000", "last major freeze not finish")
	}
	return nil
}

func (s *Server) compacting(t *tenant) bool {
	return t.Freezes > 0 && (t.Suspended || time.Since(t.Frozen) < s.options.Compaction)
}

func (c *session) suspend(match []string) *refusal {
	c.tenant.Suspended = strings.EqualFold(match[1], "SUSPEND")
	return nil
}
