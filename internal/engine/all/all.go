// Package all is the one list of engines. A program that imports it has them all.
package all

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
	"github.com/dbdyno/dbdyno/internal/engine/sqlite"
	"github.com/dbdyno/dbdyno/internal/engine/yashan"
)

func init() {
	db.RegisterProducts(
		sqlite.Product{},
		postgres.Product{},
		mysql.Product{},
		mysql.Product{MariaDB: true},
		opengauss.Product{},
		oceanbase.Product{},
		yashan.Product{},
	)
}
