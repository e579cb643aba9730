package obinfo

import "strings"

// Account is a user's name in the parts that OceanBase reads from it. Only OceanBase's proxy takes a cluster.
type Account struct{ User, Tenant, Cluster string }

// ParseAccount reads USER, USER@TENANT, USER@TENANT#CLUSTER, or the proxy's CLUSTER:TENANT:USER.
func ParseAccount(name string) Account {
	parts := strings.Split(name, ":")
	if len(parts) == 3 && !strings.Contains(name, "@") {
		return Account{Cluster: parts[0], Tenant: parts[1], User: parts[2]}
	}
	userAndTenant, cluster, _ := strings.Cut(name, "#")
	user, tenant, _ := strings.Cut(userAndTenant, "@")
	return Account{User: user, Tenant: tenant, Cluster: cluster}
}

// String returns USER@TENANT#CLUSTER, without the parts that are empty.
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
