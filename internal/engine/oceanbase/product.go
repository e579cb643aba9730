// Package oceanbase holds all that dbdyno knows of OceanBase in MySQL mode.
package oceanbase

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

// Scheme is OceanBase's name in URLs and results.
const Scheme = obinfo.Scheme

// Product implements db.Product.
type Product struct{}

var (
	_ db.Tunable        = Product{}
	_ db.JDBCProvider   = Product{}
	_ db.LoginExplainer = Product{}
)

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: Scheme, Title: "OceanBase", Protocol: db.MySQL, Port: obinfo.Port}
}

// Tunables implements db.Tunable.
func (Product) Tunables() db.Tunables { return db.Tunables{CacheSize: "the tenant's memory"} }

// JDBCDriver implements db.JDBCProvider. The driver derives from MariaDB's.
func (Product) JDBCDriver() db.JDBCDriver {
	return db.JDBCDriver{
		Subprotocols: []string{"oceanbase"},
		ConnectorJ: db.ConnectorJ{
			PrepareSwitches: []string{"useCursorFetch", "usePieceData", "useOraclePrepareExecute"},
		},
	}
}

// ExplainLogin implements db.LoginExplainer. The server has not told what it is when it refuses a login, but where
// OceanBase's error numbers are MySQL's, its states are not.
func (Product) ExplainLogin(user string, refusal db.ServerError) string {
	account := obinfo.ParseAccount(user)
	denied := refusal.Code == "1045" && refusal.State == "42000"
	switch {
	case strings.Contains(refusal.Message, "Oracle tenant"):
		return "dbdyno needs a tenant in MySQL mode, such as `dbdyno tenant create` makes"
	case denied && account.Cluster != "":
		return fmt.Sprintf("OceanBase also says so if it has no tenant %q,"+
			" or if #%s is sent to an observer and not to its proxy", account.Tenant, account.Cluster)
	case denied && account.Tenant != "":
		return fmt.Sprintf("OceanBase also says so if it has no tenant %q", account.Tenant)
	case denied:
		return "on OceanBase a user without a tenant is one of sys, so write USER@TENANT"
	case refusal.Code == "4669":
		return "OceanBase's proxy needs the cluster's name, as in USER@TENANT#CLUSTER"
	case refusal.Code == "5150":
		return "connect to an observer that has a unit of the tenant, or to the proxy"
	case refusal.Code == "1227" && refusal.State == "42501":
		return "the tenant's ob_tcp_invited_nodes has to include this host"
	default:
		return ""
	}
}
