package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

const (
	// observerMessages is what its messages and the log of its metadata may come to.
	observerMessages = 8 * bytesize.GB
	leastDatafile    = 2 * bytesize.GB
	// leastLog is that of the vendor's smallest deployment.
	leastLog = 14 * bytesize.GB
)

// disk is a file system, as far as a user may fill it.
type disk struct {
	path        string
	free, total bytesize.Size
}

// observerRoom is what an observer has of the machine. If its data and its log share a disk, the two are equal.
type observerRoom struct {
	suggest.Inputs
	// installed is all of the machine's memory, of which an observer takes its percentage.
	installed bytesize.Size
	data, log disk
}

func diskOf(path string) (d disk, err error) {
	d.path = kernel.Live.MountOf(path).Path
	d.free, d.total, err = kernel.Space(path)
	return d, err
}

func (s *Server) observerRoom(inputs suggest.Inputs) (observerRoom, error) {
	machine, err := topology.ReadCPUs(kernel.Live)
	if err != nil {
		return observerRoom{}, err
	}
	inputs.Version = s.Version
	data, dataErr := diskOf(s.Directory)
	log, logErr := diskOf(string(cmp.Or(s.Layout.Log, Home(s.Directory))))
	if log.path == data.path {
		log = data
	}
	return observerRoom{s.Placement.Resources(inputs, s.Directory), machine.Memory.Total, data, log}, errors.Join(dataErr, logErr)
}

// capacity reads a size as an observer does, for which a bare number is megabytes. It is 0 if it is not set.
func (settings Settings) capacity(key string) (bytesize.Size, error) {
	text := cmp.Or(settings.value(key), "0")
	if _, err := strconv.Atoi(text); err == nil {
		text += "M"
	}
	size, err := bytesize.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%s = %s: %w", key, text, err)
	}
	return size, nil
}

// observerSizes is what some settings come to. A size that they leave to the observer is 0.
type observerSizes struct{ memory, system, datafile, log bytesize.Size }

func (r observerRoom) sizes(settings Settings) (sizes observerSizes, err error) {
	read := func(key, percentKey string, whole bytesize.Size) bytesize.Size {
		size, sizeErr := settings.capacity(key)
		percent, _ := strconv.Atoi(settings.value(percentKey)) // the observer refuses what is no number
		if err = errors.Join(err, sizeErr); size > 0 && percent > 0 {
			err = errors.Join(err, fmt.Errorf("%s would do nothing, since %s is set; give one of the two", percentKey, key))
		}
		return cmp.Or(size, whole/100*bytesize.Size(percent))
	}
	sizes = observerSizes{read("memory_limit", "memory_limit_percentage", r.installed), read("system_memory", "", 0),
		read("datafile_size", "datafile_disk_percentage", r.data.total), read("log_disk_size", "log_disk_percentage", r.log.total)}
	return sizes, err
}

// leastMemory is the least that the vendor deploys with.
func (r observerRoom) leastMemory() bytesize.Size {
	if r.Version.Major == 3 {
		return 8 * bytesize.GB
	}
	return 6 * bytesize.GB
}

// complete adds the sizes that the settings leave out. Left to itself, an observer takes most of the memory and of
// the disk, and reserves 30 GB for itself.
func (r observerRoom) complete(given Settings) (Settings, error) {
	sizes, err := r.sizes(given)
	if err != nil {
		return nil, err
	}
	var own Settings
	chosen := map[disk]bytesize.Size{}
	set := func(key, value, why string) {
		if given.value(key) == "" {
			own = append(own, setting(key, value, why))
		}
	}
	size := func(key string, into *bytesize.Size, value bytesize.Size, why string) bytesize.Size {
		if *into > 0 {
			return 0
		}
		*into = value / bytesize.GB * bytesize.GB
		given = slices.DeleteFunc(slices.Clone(given), func(s Setting) bool { return s.Key == key }) // which is 0
		set(key, fmt.Sprint(int64(*into/bytesize.GB), "G"), why)
		return *into
	}
	memory := min(r.Memory, cmp.Or(r.HugePages, r.Memory))
	if sizes.memory == 0 && memory < r.leastMemory() {
		return nil, fmt.Errorf("OceanBase %d needs %s of memory, and this server would have %s", r.Version.Major, r.leastMemory(), memory)
	}
	size("memory_limit", &sizes.memory, max(memory/100*80, r.leastMemory()), "80% of the memory, or the least that it starts with")
	size("system_memory", &sizes.system, r.systemMemory(sizes.memory), "for the observer itself; the tenants get the rest")
	set("cpu_count", strconv.Itoa(max(r.CPUs, 8)), "its CPUs, or the 8 that its tenants need between them")
	set("__min_full_resource_pool_memory", strconv.Itoa(r.leastPool(sizes.memory)), "lets a tenant be small, as sys then is")
	data, why := min(20*bytesize.GB, r.data.free/8), "20 GB, or an eighth of the free disk; --warehouses or --data-size sizes it"
	if r.Data > 0 {
		data, why = 2*r.Data+4*bytesize.GB, fmt.Sprintf("the %s of data twice, since a compaction writes it anew, and room for a run", r.Data)
	}
	chosen[r.data] += size("datafile_size", &sizes.datafile, max(data, leastDatafile), why)
	log := max(min(3*sizes.memory, r.log.free/8), leastLog)
	if r.Version.Major > 3 {
		chosen[r.log] += size("log_disk_size", &sizes.log, log, "three times the memory, up to an eighth of the free disk, and at least 14 GB")
	} else if given.value(logThreshold) == "" {
		chosen[r.log] += log
		set(logThreshold, strconv.Itoa(max(r.usedWith(sizes.datafile, log), 10)), fmt.Sprintf("the log fills its disk up to this percentage, which leaves it %s", log))
	}
	set("enable_syslog_recycle", "true", "or its messages would fill the disk")
	set("max_syslog_file_count", "4", "of 256 MB each, for each kind of message")
	set("enable_syslog_wf", "false", "no second copy of the warnings")
	for d, size := range chosen {
		if size > d.free/2 {
			return nil, fmt.Errorf("the observer would take %s of the %s that %s has free, and dbdyno takes no more than half unasked; "+
				"use another disk, or give its sizes with --set %s", size, d.free, d.path, r.sizeKeys())
		}
	}
	settings := slices.Concat(own, given)
	return settings, r.checkDisks(settings, sizes)
}

// logThreshold is how OceanBase 3 limits its log.
const logThreshold = "clog_disk_utilization_threshold"

func (r observerRoom) sizeKeys() string {
	if r.Version.Major == 3 {
		return "datafile_size and " + logThreshold
	}
	return "datafile_size and log_disk_size"
}

// usedWith is the percentage of the log's disk that is in use once the observer has made its files.
func (r observerRoom) usedWith(datafile, log bytesize.Size) int {
	used := r.log.total - r.log.free + log
	if r.log == r.data {
		used += datafile + observerMessages
	}
	return int((100 * used).Units(max(r.log.total, 1)))
}

// systemMemory is near what the vendor's deployer reserves.
func (r observerRoom) systemMemory(limit bytesize.Size) bytesize.Size {
	switch {
	case r.Version.Major == 3:
		return max(min(limit/10*4, 30*bytesize.GB), 4*bytesize.GB)
	case limit < 12*bytesize.GB:
		return bytesize.GB
	default:
		return max(5*bytesize.GB+limit/25, limit/100*8)
	}
}

func (r observerRoom) leastPool(limit bytesize.Size) int {
	switch {
	case r.Version.Major == 3:
		return 256 << 20
	case limit < 16*bytesize.GB:
		return 1 << 30
	default:
		return 2 << 30
	}
}

// checkDisks is for files that are not there yet.
func (r observerRoom) checkDisks(settings Settings, sizes observerSizes) error {
	needs := map[disk]bytesize.Size{r.data: sizes.datafile + observerMessages}
	needs[r.log] += sizes.log
	var errs []error
	for d, need := range needs {
		if need > d.free {
			errs = append(errs, fmt.Errorf("the observer needs %s on %s, which has %s free; use another disk, or lower %s", need, d.path, d.free, r.sizeKeys()))
		}
	}
	// The log is used again only above the threshold, and at the limit all writing stops.
	threshold, _ := strconv.Atoi(settings.value(logThreshold))
	if limit, _ := strconv.Atoi(cmp.Or(settings.value("clog_disk_usage_limit_percentage"), "95")); r.Version.Major == 3 && threshold >= limit {
		errs = append(errs, fmt.Errorf("the log would fill %s to %d%%, and OceanBase 3 stops writing at %d%%; make room, or give another --log-dir", r.log.path, threshold, limit))
	}
	return errors.Join(errs...)
}

// checkObserverSizes is for every start, since the settings, the placement and the machine may all have changed.
func (s *Server) checkObserverSizes(settings Settings) error {
	room, err := s.observerRoom(suggest.Inputs{})
	if err != nil {
		return err
	}
	sizes, err := room.sizes(settings)
	if err != nil {
		return err
	}
	if s.PID() != 0 { // and holds the huge pages that are not free
		room.HugePages = 0
	}
	const forTenants = 3 * bytesize.GB
	switch memory := min(room.Memory, cmp.Or(room.HugePages, room.Memory)); {
	case sizes.memory == 0 || sizes.system == 0 || sizes.datafile == 0 || (sizes.log == 0 && s.Version.Major > 3):
		return fmt.Errorf("an observer needs memory_limit, system_memory, %s, or it takes most of the machine; give each a size in %s", room.sizeKeys(), s.SettingsFile())
	case sizes.memory > memory:
		return fmt.Errorf("memory_limit comes to %s, and the server has %s; lower it with --set", sizes.memory, memory)
	case sizes.memory < sizes.system+forTenants:
		return fmt.Errorf("system_memory takes %s of the %s of memory_limit, which leaves the tenants less than %s; lower the one or raise the other",
			sizes.system, sizes.memory, forTenants)
	case !s.Ready:
		return nil
	}
	// The files are there, so only what they would grow by has to fit.
	before, _ := room.sizes(s.OwnSettings()) // which may be what a change mends
	if sizes.datafile < before.datafile {
		return fmt.Errorf("the data file has %s, and an observer cannot make it smaller; create a server with that datafile_size", before.datafile)
	}
	if growth := (observerSizes{datafile: sizes.datafile - before.datafile, log: max(sizes.log-before.log, 0)}); growth != (observerSizes{}) {
		return room.checkDisks(settings, growth)
	}
	return nil
}
