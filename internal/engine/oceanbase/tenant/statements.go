package tenant

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

const (
	// invitedNodes is the variable that lists the hosts from which a tenant takes connections.
	invitedNodes = "ob_tcp_invited_nodes"

	showVariables     = "SHOW GLOBAL VARIABLES"
	setPasswordPrefix = "ALTER USER root IDENTIFIED BY "
)

// quote makes a literal for a session with the default sql_mode, where a backslash escapes.
func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

// countOr returns a number, or in place of 0 a placeholder. A dry run has 0 for what only the cluster knows.
func countOr(count int, placeholder string) string {
	if count == 0 {
		return placeholder
	}
	return strconv.Itoa(count)
}

// sizeOr is countOr for a size.
func sizeOr(size bytesize.Size, placeholder string) string {
	switch {
	case size == 0:
		return placeholder
	case size%bytesize.GB == 0:
		return fmt.Sprintf("'%dG'", size/bytesize.GB)
	default:
		return fmt.Sprintf("'%dM'", size/bytesize.MB)
	}
}

func zoneList(zones []string) string {
	var quoted []string
	for _, zone := range zones {
		quoted = append(quoted, quote(zone))
	}
	return "ZONE_LIST = (" + strings.Join(quoted, ", ") + ")"
}

// locality asks for a full replica in each zone.
func locality(zones []string) string {
	var replicas []string
	for _, zone := range zones {
		replicas = append(replicas, "F@"+zone)
	}
	return "LOCALITY = " + quote(strings.Join(replicas, ","))
}

func createUnitSQL(v version, name string, size Size, free freeCapacity) string {
	cpus := countOr(size.CPUs, "<free CPUs>")
	memory := sizeOr(size.Memory, "<free memory>")
	clauses := []string{"MAX_CPU = " + cpus, "MIN_CPU = " + cpus}
	if v.isBefore4() {
		// 3.x insists on further limits. These are so high that they hold nothing back.
		clauses = append(clauses,
			"MAX_MEMORY = "+memory,
			"MIN_MEMORY = "+memory,
			"MAX_IOPS = 1000000",
			"MIN_IOPS = 128",
			"MAX_DISK_SIZE = "+sizeOr(free.dataDisk, "<data disk>"),
			"MAX_SESSION_NUM = 1000000",
		)
	} else {
		clauses = append(clauses,
			"MEMORY_SIZE = "+memory,
			"LOG_DISK_SIZE = "+sizeOr(size.LogDisk, "<3 times the memory, or what is free>"),
		)
	}
	return "CREATE RESOURCE UNIT " + name + " " + strings.Join(clauses, ", ")
}

func createPoolSQL(name string, free freeCapacity) string {
	return fmt.Sprintf("CREATE RESOURCE POOL %s UNIT = %s, UNIT_NUM = %s, %s",
		name, quote(name), countOr(free.unitsPerZone, "<observers in a zone>"), zoneList(free.zones))
}

// createTenantSQL admits only the given hosts, since a new tenant's root has no password.
func createTenantSQL(v version, name, pool string, zones []string, hosts string) string {
	clauses := []string{"RESOURCE_POOL_LIST = (" + quote(pool) + ")", "CHARSET = 'utf8mb4'"}
	if v.isBefore4() {
		clauses = append(clauses, "REPLICA_NUM = "+strconv.Itoa(len(zones)), zoneList(zones))
	}
	clauses = append(clauses, "PRIMARY_ZONE = 'RANDOM'", locality(zones))
	return fmt.Sprintf("CREATE TENANT `%s` %s SET ob_compatibility_mode = 'mysql', %s = %s",
		name, strings.Join(clauses, ", "), invitedNodes, quote(hosts))
}

// localHosts lists the observer's own addresses, and the address of the host that dbdyno runs on.
func localHosts(client string) string {
	const loopback = "127.0.0.1,::1"
	if client == "127.0.0.1" || client == "::1" || client == "" {
		return loopback
	}
	return loopback + "," + client
}

// setupStatements returns the statements that run inside a new tenant, with stars for the password. Other hosts are
// let in only once root has that password.
func (r *Request) setupStatements() []Statement {
	var statements []Statement
	add := func(sql string) { statements = append(statements, Statement{Tenant: r.Name, SQL: sql}) }
	if r.Password != "" {
		add(setPasswordPrefix + quote(r.Password.String()))
		add("SET GLOBAL " + invitedNodes + " = " + quote(cmp.Or(r.AllowHosts, "%")))
	}
	add("CREATE DATABASE IF NOT EXISTS `" + r.Database + "`")
	return statements
}

// variableLiteral leaves a number bare, since a numeric variable refuses text.
func variableLiteral(value string) string {
	if _, err := strconv.ParseUint(strings.TrimPrefix(value, "-"), 10, 64); err == nil {
		return value
	}
	return quote(value)
}

// applyStatement returns the statement that makes the change.
func (c Change) applyStatement(tenant string) Statement {
	if c.Scope == Variable {
		return Statement{Tenant: tenant, SQL: "SET GLOBAL " + c.Name + " = " + variableLiteral(c.Applied)}
	}
	return Statement{Tenant: sysTenant, SQL: c.setParameterSQL(tenant, c.Applied)}
}

// restoreSQL returns the statement that undoes the change. It runs in sys, so that a revert needs no other password.
func (c Change) restoreSQL(tenant string) string {
	if c.Scope == Variable {
		return "ALTER TENANT `" + tenant + "` SET VARIABLES " + c.Name + " = " + variableLiteral(c.Original)
	}
	return c.setParameterSQL(tenant, c.Original)
}

func (c Change) setParameterSQL(tenant, value string) string {
	sql := "ALTER SYSTEM SET " + c.Name + " = " + quote(value)
	if c.Scope == TenantParameter {
		sql += " TENANT = " + quote(tenant)
	}
	return sql
}

// dropSQL returns the statements that drop what the cluster has of a journal's objects.
func dropSQL(j *journal, existing inventory) []string {
	var statements []string
	if existing.hasTenant {
		// Without FORCE, the tenant would keep its pool for days.
		statements = append(statements, "DROP TENANT `"+j.Tenant+"` FORCE")
	}
	if existing.hasPool {
		statements = append(statements, "DROP RESOURCE POOL "+j.Resources)
	}
	if existing.hasUnit {
		statements = append(statements, "DROP RESOURCE UNIT "+j.Resources)
	}
	return statements
}
