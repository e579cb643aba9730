package tenant

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

// invited is the variable that lists the hosts from which a tenant takes connections.
const invited = "ob_tcp_invited_nodes"

// A dry run has a word in place of each thing that only the cluster knows.
func countOr(n int, word string) string {
	if n == 0 {
		return word
	}
	return strconv.Itoa(n)
}

func sizeOr(size bytesize.Size, word string) string {
	switch {
	case size == 0:
		return word
	case size%bytesize.GB == 0:
		return fmt.Sprintf("'%dG'", size/bytesize.GB)
	default:
		return fmt.Sprintf("'%dM'", size/bytesize.MB)
	}
}

func (r room) list(form func(zone string) string, separator string) string {
	var items []string
	for _, zone := range r.zones {
		items = append(items, form(zone))
	}
	return strings.Join(items, separator)
}

// createUnit sets the limits that 3.x insists on so high that they hold nothing back.
func (v version) createUnit(name string, size Size, r room) string {
	cpus, memory := countOr(size.CPUs, "<free CPUs>"), sizeOr(size.Memory, "<free memory>")
	sql := "CREATE RESOURCE UNIT " + name + " MAX_CPU = " + cpus + ", MIN_CPU = " + cpus
	if v.isOld() {
		return sql + ", MAX_MEMORY = " + memory + ", MIN_MEMORY = " + memory + ", MAX_IOPS = 1000000, MIN_IOPS = 128, MAX_DISK_SIZE = " +
			sizeOr(r.dataDisk, "<data disk>") + ", MAX_SESSION_NUM = 1000000"
	}
	return sql + ", MEMORY_SIZE = " + memory + ", LOG_DISK_SIZE = " + sizeOr(size.LogDisk, "<3 times the memory, or what is free>")
}

func createPool(name string, r room) string {
	return "CREATE RESOURCE POOL " + name + " UNIT = " + quote(name) + ", UNIT_NUM = " + countOr(r.units, "<observers in a zone>") + ", ZONE_LIST = (" + r.list(quote, ", ") + ")"
}

// createTenant admits only the given hosts, since a new tenant's root has no password.
func (v version) createTenant(name, pool string, r room, hosts string) string {
	return "CREATE TENANT `" + name + "` RESOURCE_POOL_LIST = (" + quote(pool) + "), CHARSET = 'utf8mb4', " +
		v.either(fmt.Sprintf("REPLICA_NUM = %d, ZONE_LIST = (%s), ", len(r.zones), r.list(quote, ", ")), "") +
		"PRIMARY_ZONE = 'RANDOM', LOCALITY = " + quote(r.list(func(zone string) string { return "F@" + zone }, ",")) +
		" SET ob_compatibility_mode = 'mysql', " + invited + " = " + quote(hosts)
}

func nearHosts(client string) string {
	if client == "127.0.0.1" || client == "::1" || client == "" {
		return "127.0.0.1,::1"
	}
	return "127.0.0.1,::1," + client
}

const setPassword = "ALTER USER root IDENTIFIED BY "

func createDatabase(name string) string { return "CREATE DATABASE IF NOT EXISTS `" + name + "`" }

// variableValue leaves a number bare, as a numeric variable refuses text.
func variableValue(value string) string {
	if _, err := strconv.ParseUint(strings.TrimPrefix(value, "-"), 10, 64); err == nil {
		return value
	}
	return quote(value)
}

// apply is the statement that makes a change.
func (c Change) apply(tenant string) Statement {
	if c.Scope == Variable {
		return Statement{tenant, "SET GLOBAL " + c.Name + " = " + variableValue(c.Applied)}
	}
	return Statement{sys, c.setParameter(tenant, c.Applied)}
}

// restore is for sys, so that a revert needs no other password.
func (c Change) restore(tenant string) string {
	if c.Scope == Variable {
		return "ALTER TENANT `" + tenant + "` SET VARIABLES " + c.Name + " = " + variableValue(c.Original)
	}
	return c.setParameter(tenant, c.Original)
}

func (c Change) setParameter(tenant, value string) string {
	sql := "ALTER SYSTEM SET " + c.Name + " = " + quote(value)
	if c.Scope == TenantParameter {
		sql += " TENANT = " + quote(tenant)
	}
	return sql
}

// dropAll has FORCE, without which the tenant would keep its pool for days.
func dropAll(j *journal, p presence) (statements []string) {
	if p.own {
		statements = append(statements, "DROP TENANT `"+j.Tenant+"` FORCE")
	}
	if p.pool {
		statements = append(statements, "DROP RESOURCE POOL "+j.Resources)
	}
	if p.unit {
		statements = append(statements, "DROP RESOURCE UNIT "+j.Resources)
	}
	return statements
}
