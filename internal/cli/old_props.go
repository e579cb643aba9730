package cli

import (
	"errors"
	"fmt"
	"strings"

	jobs "github.com/dbdyno/dbdyno/internal/job"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/compat/benchmarksql"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// propsFlag gives the flags that the user left out their values from a props file.
type propsFlag struct {
	path string
	// counts is true if the file's count for each terminal ends the run.
	counts bool
}

func (f *propsFlag) register(command *cobra.Command) {
	command.Flags().StringVar(&f.path, "props", "", "take what no flag gives from BenchmarkSQL's props `FILE`")
}

// apply returns nil if there is no file.
func (f *propsFlag) apply(flags *pflag.FlagSet, v *verb, workload string) (*benchmarksql.Props, error) {
	if !flags.Changed("props") {
		return nil, nil
	}
	if workload != tpcc.Name {
		return nil, fmt.Errorf("--props is for tpcc, not for %s", workload)
	}
	props, err := benchmarksql.Read(f.path, nil, benchmarksql.Defaults, v.target.bridge)
	if err != nil {
		return nil, err
	}
	if err := props.Unused(v.load != nil); err != nil {
		return nil, err
	}
	v.target.preset = props.Target
	var errs []error
	offer := func(name string, given bool, value string) {
		if given && flags.Lookup(name) != nil && !flags.Changed(name) {
			errs = append(errs, flags.Set(name, value))
		}
	}
	offer("warehouses", props.Warehouses > 0, fmt.Sprint(props.Warehouses))
	offer("workers", props.LoadWorkers > 0, fmt.Sprint(min(props.LoadWorkers, maxWorkers)))
	if v.run != nil {
		timed := flags.Changed("duration") || flags.Changed("transactions")
		f.counts = !timed && props.PerTerminal > 0
		if props.Pacing != nil && (v.work.paced.on || !flags.Changed("paced")) {
			for name, values := range pacingFlags(props.Pacing, props.Connections) {
				offer(name, true, values[0])
			}
		}
		paced := v.work.paced.on
		offer("terminals", props.Terminals > 0 && !paced, fmt.Sprint(props.Terminals))
		offer("duration", !timed && props.Duration > 0, props.Duration.String())
		offer("warmup", true, props.Warmup.String())
		offer("rate-limit", props.RateLimit > 0 && !flags.Changed("rate") && !paced, fmt.Sprint(props.RateLimit))
		offer("home", !paced, string(props.Home))
		offer("mix", true, strings.ReplaceAll(strings.Trim(fmt.Sprint(props.Mix), "[]"), " ", ","))
	}
	return props, errors.Join(errs...)
}

// finishProps gives a job what a props file asks for and no flag can say.
func finishProps(props *benchmarksql.Props, j *job, counts bool) {
	if j.run.Notes = props.Remarks.ForResult(); !counts {
		return
	}
	j.run.Duration, j.run.Transactions, j.run.EvenShares = 0, int64(props.PerTerminal)*int64(j.run.Terminals), true
	if j.run.Paced { // whose terminals go on until all together have made the count
		s := planRun(j, j.load.Spec.Size).Settings
		j.run.Transactions, j.run.EvenShares = int64(props.PerTerminal)*int64(max(s.Terminals, s.PerWarehouse)), false
	}
}

func (a *app) remark(r compat.Remarks) { r.Print(a.console.Printf) }

var isLocal = jobs.IsLocal
