package sysbench

import (
	"maps"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job"
)

// applyEngineOptions applies the options that are for one family of engines. That takes the job's database, which
// dbdyno's own options may have chosen. As in sysbench, another driver's options are ignored.
func (c *Command) applyEngineOptions(j *job.Job) error {
	j.Load.Spec.Layout.TableOptions = createTableOptions.Get(c.given)
	switch j.Target.Scheme.Protocol() {
	case db.MySQL:
		return c.applyMySQLOptions(j)
	case db.Postgres:
		return c.applySchema(&j.Target)
	default:
		return nil
	}
}

func (c *Command) applyMySQLOptions(j *job.Job) error {
	forMySQL := mysqlTableOptions.Get(c.given)
	if name := storageEngine.Get(c.given); name != "" {
		forMySQL = "ENGINE = " + name + " " + forMySQL
	}
	layout := &j.Load.Spec.Layout
	layout.TableOptions = strings.TrimSpace(strings.TrimSpace(forMySQL) + " " + layout.TableOptions)
	if c.Action != Run {
		return nil
	}

	j.Run.RetriedErrors = c.retriedErrors
	if splittable.Get(c.given) {
		return spelling.Errorf("%v is not supported on MySQL: dbdyno does not declare transactions"+
			" as reading or writing there, so a proxy would split none", splittable)
	}
	return nil
}

func (c *Command) applySchema(target *db.Target) error {
	schema := pgsqlSchema.Get(c.given)
	if schema == "" {
		return nil
	}
	if target.Bridged() {
		return spelling.Errorf("%v does not reach a JDBC driver; put currentSchema in its URL", pgsqlSchema)
	}
	params := map[string]string{}
	maps.Copy(params, target.Params)
	params["search_path"] = schema
	target.Params = params
	return nil
}
