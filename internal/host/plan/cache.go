package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/host/knob"
)

var resctrlMount = knob.Mount.Key("resctrl")

// planCache gives the cores that are compared no more of the last-level cache than is their share.
func (p *planner) planCache() {
	if !p.request.CacheShare {
		return
	}
	cache := p.machine.LastLevel
	if cache.Ways == 0 || len(cache.Domains) == 0 {
		p.kindUnavailable(knob.CacheMask,
			"it needs resctrl, which needs Intel RDT, AMD PQoS or Arm MPAM, and on some machines a boot flag")
		return
	}
	if len(p.machine.Offline) > 0 {
		p.advisef("The CPUs %s are offline, and so do not count toward the cores that share a cache.",
			p.machine.Offline)
	}

	if p.current(resctrlMount) == knob.Unmounted {
		p.set(resctrlMount, knob.Mounted, "to divide the cache")
	}
	for _, domain := range slices.Sorted(maps.Keys(cache.Domains)) {
		p.planCacheDomain(domain)
	}
}

// planCacheDomain plans the masks of one cache, if the main program has cores on it.
func (p *planner) planCacheDomain(domain int) {
	cache := p.machine.LastLevel
	sharing := cache.Domains[domain]
	usedCores := p.machine.CoresOf(sharing.Intersect(p.plan.Placement.mainCPUs(p.request.Role)))
	if usedCores == 0 {
		return
	}
	sharingCores := p.machine.CoresOf(sharing)
	share := int(math.Round(float64(cache.Ways*usedCores) / float64(sharingCores)))
	ways := min(max(share, cache.MinWays), cache.Ways)
	why := fmt.Sprintf("%d of %d cores get %d of %d ways", usedCores, sharingCores, ways, cache.Ways)

	for _, resource := range cache.Resources {
		key := knob.CacheMask.Key(resource, strconv.Itoa(domain))
		switch {
		case p.current(resctrlMount) != knob.Unmounted:
			p.set(key, wayMask(ways), why)
		case ways < cache.Ways:
			// The knob appears only with the mount, and then has all ways.
			change := Change{Key: key, From: wayMask(cache.Ways), To: wayMask(ways), Why: why}
			p.plan.Changes = append(p.plan.Changes, change)
		}
	}
}

// wayMask returns the mask of a cache's lowest ways.
func wayMask(ways int) string { return fmt.Sprintf("%#x", uint64(1)<<ways-1) }
