package tpcc

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// dataFormat is the version of the loaded tables.
const dataFormat = 1

// The rows of bmsql_config, which describes a load. The first four are BenchmarkSQL's, which ignores the others.
const (
	configWarehouses = "warehouses"
	configName       = "nURandCLast"
	configCustomer   = "nURandCC_ID"
	configItem       = "nURandCI_ID"
	configFormat     = "dbdyno.format"
	configSeed       = "dbdyno.seed"
	configTime       = "dbdyno.loaded_at"
	configLayout     = "dbdyno.layout"
)

// CompletionRows implements workload.Loadable.
func (w *Workload) CompletionRows(spec workload.Spec) []workload.Chunk {
	rows := configRows(spec)
	chunks := make([]workload.Chunk, spec.Size.Sets())
	for i := range chunks {
		chunks[i] = workload.Chunk{Table: newSchema(i + 1).config, Rows: rows}
	}
	return chunks
}

func configRows(spec workload.Spec) db.Rows {
	constants := loadConstants(spec.Seed)
	pairs := [][2]string{
		{configWarehouses, strconv.Itoa(spec.Size.Warehouses)},
		{configName, strconv.Itoa(constants.name)},
		{configCustomer, strconv.Itoa(constants.customer)},
		{configItem, strconv.Itoa(constants.item)},
		{configFormat, strconv.Itoa(dataFormat)},
		{configSeed, strconv.FormatUint(spec.Seed, 10)},
		{configTime, spec.Time.UTC().Format(time.RFC3339)},
		{configLayout, workload.LayoutDigest(spec.Layout)},
	}
	return func(yield func([]db.Value) bool) {
		for _, pair := range pairs {
			if !yield([]db.Value{db.Text([]byte(pair[0])), db.Text([]byte(pair[1]))}) {
				return
			}
		}
	}
}

// parseConfig takes the description of the data from the rows of bmsql_config.
func (d *data) parseConfig(config map[string]string) error {
	warehouses, err := strconv.Atoi(config[configWarehouses])
	if err != nil || warehouses < 1 {
		return adviseReload(errors.New("bmsql_config gives no number of warehouses, so its load was not finished"))
	}
	nameConstant, err := strconv.Atoi(config[configName])
	if err != nil || nameConstant < 0 || nameConstant > spreadOfName {
		return adviseReload(fmt.Errorf("bmsql_config gives no %s from 0 to %d", configName, spreadOfName))
	}
	d.loadedNameConstant = nameConstant
	d.description = result.Data{LoadedBy: result.LoadedByOther, Warehouses: warehouses}

	format, isOwn := config[configFormat]
	if !isOwn {
		return nil
	}
	if format != strconv.Itoa(dataFormat) {
		return fmt.Errorf("the tables have format %q, and this dbdyno reads up to %d; use a newer one",
			format, dataFormat)
	}

	d.description.LoadedBy = result.LoadedByDbdyno
	d.description.Layout = config[configLayout]
	if seed, err := strconv.ParseUint(config[configSeed], 10, 64); err == nil {
		d.description.Seed = &seed
	}
	if loadedAt, err := time.Parse(time.RFC3339, config[configTime]); err == nil {
		d.description.LoadedAt = &loadedAt
	}
	return nil
}
