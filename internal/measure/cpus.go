package measure

import (
	"errors"
	"log/slog"
	"os"
	"runtime"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
)

// initialCores is how many cores the process may use, before any run has added to GOMAXPROCS.
var initialCores = runtime.GOMAXPROCS(0)

// availableCores returns how many cores a client has if it is confined to some CPUs, or to none in particular.
// A quota of CPU time, or GOMAXPROCS, may leave it fewer cores than CPUs.
func availableCores(cpus idset.Set) int {
	switch {
	case len(cpus) == 0:
		return initialCores
	case initialCores < runtime.NumCPU():
		return min(initialCores, len(cpus))
	default:
		return len(cpus)
	}
}

func ownCPUs() idset.Set { return kernel.Affinities(os.Getpid())[os.Getpid()] }

// confineClient keeps this process and its helper to some CPUs, and Go to as many processors, until it is released.
// A server that this process has started stays where it is.
func confineClient(cpus idset.Set, helper int) (release func(), err error) {
	if len(cpus) == 0 {
		return func() {}, nil
	}
	slog.Debug("confining the client", "cpus", cpus)
	before := ownCPUs()
	err = setAffinity(cpus, helper)
	if err != nil || !slices.Equal(ownCPUs(), cpus) {
		_ = setAffinity(before, helper)
		return nil, usage.Errorf("%v: this process cannot have them all; it has %s",
			option.ClientCPUs.With(cpus.String()), before)
	}

	added := availableCores(cpus) - initialCores
	runner.AddProcessors(added)
	return func() {
		runner.AddProcessors(-added)
		_ = setAffinity(before, helper) // the process had these CPUs before, so it can have them again
	}, nil
}

// setAffinity moves all threads of this process and of its helper. A helper of 0 has no threads.
func setAffinity(cpus idset.Set, helper int) error {
	everyThread := func(int) idset.Set { return cpus }
	ownErr := kernel.Confine(os.Getpid(), false, everyThread)
	helperErr := kernel.Confine(helper, false, everyThread)
	return errors.Join(ownErr, helperErr)
}
