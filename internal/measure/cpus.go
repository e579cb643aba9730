package measure

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// cores is how many the process may use, before any run has added to GOMAXPROCS.
var cores = runtime.GOMAXPROCS(0)

// cores is how many the client has in this run. A quota of CPU time, or GOMAXPROCS, may leave it fewer than its CPUs.
func (o Options) cores() int {
	if len(o.CPUs) == 0 || (cores < runtime.NumCPU() && cores < len(o.CPUs)) {
		return cores
	}
	return len(o.CPUs)
}

func ownCPUs() idset.Set { return kernel.Affinities(os.Getpid())[os.Getpid()] }

// keepTo keeps all threads of this process and its helper to some CPUs, and Go to as many processors, until it is released.
// A server that this process has started stays where it is.
func keepTo(cpus idset.Set, helper int) (release func(), err error) {
	if len(cpus) == 0 {
		return func() {}, nil
	}
	confine := func(to idset.Set) error {
		all := func(int) idset.Set { return to }
		return errors.Join(kernel.Confine(os.Getpid(), false, all), kernel.Confine(helper, false, all)) // the id 0 has no threads
	}
	before, more := ownCPUs(), Options{CPUs: cpus}.cores()-cores
	err = confine(cpus)
	if now := ownCPUs(); err != nil || !slices.Equal(now, cpus) {
		_ = confine(before)
		return nil, usage.Mark(fmt.Errorf("--client-cpus %s: this process cannot have them all; it has %s", cpus, before))
	}
	addProcessors(more)
	return func() {
		addProcessors(-more)
		_ = confine(before) // it could have them before
	}, nil
}
