package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// job is what a command is to do, whether that was said in dbdyno's flags or in another tool's terms.
// Each verb uses the parts that it needs.
type job struct {
	selection
	workload workload.Workload
	load     workload.Request
	run      measure.Options
	out      string        // the result directory, if the user named one
	period   time.Duration // between progress lines
	dryRun   bool

	waits     bool   // the managed server's instruments are to be on
	metrics   string // where to serve them, if anywhere
	observers measure.Observers
	given     given
}

// verb is the flags of one of dbdyno's own verbs on a workload.
type verb struct {
	// standsAlone is true if it needs neither a workload's name nor a database.
	standsAlone bool
	target      targetFlags
	work        workloadFlags
	props       propsFlag
	load        *loadFlags // nil for a verb that does not load
	run         *runFlags  // likewise
}

// workloadCommand sets up what every verb on a workload has. It calls do once the flags have been found right.
func (a *app) workloadCommand(command *cobra.Command, v *verb, do func(*cobra.Command, *job) error) *cobra.Command {
	command.ValidArgs = workloadNames()
	command.Args = func(_ *cobra.Command, args []string) error {
		var p problems
		for _, arg := range args {
			p.add(spelling.PastedDash(arg))
		}
		switch err := errors.Join(p...); {
		case err != nil:
			return err
		case len(args) == 0 && !v.standsAlone && v.props.path == "":
			return fmt.Errorf("name a workload: %s", strings.Join(workloadNames(), ", "))
		case len(args) > 1:
			return fmt.Errorf("unexpected argument %q after the workload", db.RedactAssignment(args[1]))
		default:
			return nil
		}
	}
	command.Flags().SortFlags = false
	v.target.register(command)
	a.jsonFlag(command.Flags())
	if v.run != nil {
		a.overwriteFlag(command.Flags())
	}
	v.props.register(command)
	v.work.register(command, v.load != nil, v.run != nil)
	command.RunE = func(command *cobra.Command, args []string) error {
		j, err := a.resolve(command, v, append(args, tpcc.Name)[0])
		if err != nil {
			return usage.Mark(err)
		}
		if v.run != nil { // which starts it once all else has been found right
			return do(command, j)
		}
		return a.withServer(command.Context(), j, func() error { return do(command, j) })
	}
	return command
}

// resolve turns flags into a job, or reports all that is wrong with them.
func (a *app) resolve(command *cobra.Command, v *verb, name string) (*job, error) {
	var p problems
	flags := command.Flags()
	typed := givenFlags(flags)
	props, err := v.props.apply(flags, v, name)
	if err != nil {
		return nil, err
	}
	j := &job{selection: v.target.resolve(&p, a.Env, v.standsAlone), dryRun: v.target.dryRun}
	p.add(a.followURL(flags, typed, j.Target))
	if j.workload = v.work.resolve(&p, flags, name); j.workload == nil {
		return nil, errors.Join(p...)
	}
	if v.run != nil {
		v.run.resolve(&p, flags, &v.work, j)
	}
	if v.load != nil {
		v.load.resolve(&p, flags, &v.work, j)
	}
	if props != nil {
		a.remark(props.Remarks)
		finishProps(props, j, v.props.counts)
	}
	return j, errors.Join(p...)
}
