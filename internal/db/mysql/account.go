package mysql

import (
	"strings"
)

// OceanBasePort is where an observer listens unless it is told otherwise.
const OceanBasePort = 2881

// Account is a user's name in the parts that OceanBase reads from it. Only its proxy takes a cluster.
type Account struct{ User, Tenant, Cluster string }

// ParseAccount reads USER, USER@TENANT, USER@TENANT#CLUSTER, or the proxy's CLUSTER:TENANT:USER.
func ParseAccount(name string) (a Account) {
	if parts := strings.Split(name, ":"); len(parts) == 3 && !strings.Contains(name, "@") {
		return Account{parts[2], parts[1], parts[0]}
	}
	name, a.Cluster, _ = strings.Cut(name, "#")
	a.User, a.Tenant, _ = strings.Cut(name, "@")
	return a
}

func (a Account) String() string {
	name := a.User
	if a.Tenant != "" {
		name += "@" + a.Tenant
	}
	if a.Cluster != "" {
		name += "#" + a.Cluster
	}
	return name
}
