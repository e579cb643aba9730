package tpcc

import (
	"errors"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// warehouseBytes is about what a warehouse takes on any of the servers.
const warehouseBytes = 110 * bytesize.MB

// statementsPerSet is what the five transactions prepare for one set of tables.
const statementsPerSet = 49

// Definition returns the workload's entry in the registry.
func Definition() workload.Definition {
	return workload.Definition{
		Names:          []string{Name},
		New:            fromValues,
		RefuseForOther: refusePacing,
		Auditor:        auditor{},
		SetStatements:  statementsPerSet,
		SetSQL:         16 * bytesize.KB,
		SetBytes: func(size workload.Size) bytesize.Size {
			return bytesize.Size(size.Warehouses) * warehouseBytes
		},
	}
}

func fromValues(_ string, values option.Values) (workload.Workload, error) {
	options := Options{
		Tables:     option.Tables.Get(values),
		Warehouses: WarehousesOption.Get(values),
		Home:       HomeOption.Get(values),
		Mix:        MixOption.Or(values, DefaultMix()),
		Procedures: option.Mode.Get(values) == db.Procedures,
	}
	if !PacedOption.Get(values) {
		return New(options), refusePacingDetails(values)
	}

	homes := WarehouseRangeOption.Get(values)
	options.Home = FixedHome
	options.Connections = ConnectionsOption.Get(values)
	options.Pacing = &result.Pacing{
		KeyingMultiplier: KeyingMultiplierOption.Get(values),
		ThinkMultiplier:  ThinkMultiplierOption.Get(values),
		PerWarehouse:     TerminalsPerWarehouseOption.Get(values),
		FirstHome:        homes.First,
		LastHome:         homes.Last,
	}
	w := New(options)
	return w, w.checkPacedOptions(values)
}

// checkPacedOptions refuses the options that conflict with --paced.
func (w *Workload) checkPacedOptions(values option.Values) error {
	var errs []error
	refuse := func(format string, args ...any) { errs = append(errs, spelling.Errorf(format, args...)) }

	if home := HomeOption.Get(values); HomeOption.Given(values) && home != FixedHome {
		refuse("%v with %v: a paced terminal keeps its warehouse; leave %v out",
			HomeOption.With(string(home)), PacedOption, HomeOption)
	}

	homes := WarehouseRangeOption.Get(values)
	if warehouses := w.options.Warehouses; warehouses > 0 && homes.Last > warehouses {
		refuse("%v: the run has %d warehouses", WarehouseRangeOption.With(homes.String()), warehouses)
	}

	if option.Rate.Get(values)+option.RateLimit.Get(values) > 0 {
		refuse("%v and %v with %v: keying and think times set the rate; change it with %v or the multipliers",
			option.Rate, option.RateLimit, PacedOption, WarehousesOption)
	}

	terminals := option.Terminals.Get(values)
	if option.Terminals.Given(values) && terminals != workload.CountPacedTerminals(w, workload.Size{}) {
		refuse("%v with %v: each warehouse has %d; set %v, and the pool with %v",
			option.Terminals.With(strconv.Itoa(terminals)), PacedOption, w.options.Pacing.PerWarehouse,
			WarehousesOption, ConnectionsOption)
	}
	return errors.Join(errs...)
}

// refusePacing refuses the options of a paced run for another workload.
func refusePacing(name string, values option.Values) error {
	if !PacedOption.Get(values) {
		return refusePacingDetails(values)
	}
	return spelling.Errorf("%v is for tpcc: %s has no keying and think times; %v gives it a steady load",
		PacedOption, name, option.Rate)
}

// refusePacingDetails refuses the first option that needs --paced.
func refusePacingDetails(values option.Values) error {
	details := []*option.Option{
		ConnectionsOption.Option,
		KeyingMultiplierOption.Option,
		ThinkMultiplierOption.Option,
		TerminalsPerWarehouseOption.Option,
		WarehouseRangeOption.Option,
	}
	for _, detail := range details {
		if values.Has(detail) {
			return spelling.Errorf("%v goes with %v; without that, each of the %v has a connection and never pauses",
				detail, PacedOption, option.Terminals)
		}
	}
	return nil
}
