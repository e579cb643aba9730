package server

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
)

func TestAnObserverIsSizedForItsMachine(t *testing.T) {
	const gb = bytesize.GB
	large, small, other := disk{"/", 2000 * gb, 4000 * gb}, disk{"/", 30 * gb, 100 * gb}, disk{"/log", 800 * gb, 1000 * gb}
	for name, c := range map[string]struct {
		major             int
		inputs            suggest.Inputs
		data, log         disk
		given, want, lack string
	}{
		"large": {4, suggest.Inputs{Memory: 256 * gb, CPUs: 144, Data: 100 * gb}, large, large, "",
			"memory_limit=204G system_memory=16G cpu_count=144 __min_full_resource_pool_memory=2147483648 datafile_size=204G log_disk_size=250G", ""},
		"least": {4, suggest.Inputs{Memory: 7 * gb, CPUs: 2}, small, other, "",
			"memory_limit=6G system_memory=1G cpu_count=8 __min_full_resource_pool_memory=1073741824 datafile_size=3G log_disk_size=18G", ""},
		"huge pages": {4, suggest.Inputs{Memory: 256 * gb, HugePages: 20 * gb}, large, large, "", "memory_limit=15G", ""},
		"the rest follows what is given": {4, suggest.Inputs{Memory: 256 * gb}, large, large, "memory_limit=10G log_disk_size=0",
			"system_memory=1G cpu_count=8 __min_full_resource_pool_memory=1073741824 datafile_size=20G log_disk_size=30G", "log_disk_size=0"},
		"a percentage is not overridden": {4, suggest.Inputs{Memory: 64 * gb}, large, large, "datafile_disk_percentage=10", "datafile_disk_percentage=10", "datafile_size"},
		// 2000 GB in use, 20 for the data, 8 for messages and 240 for the log are 56.7% of the disk.
		"the log of 3": {3, suggest.Inputs{Memory: 256 * gb}, large, large, "memory_limit=80G",
			"system_memory=30G cpu_count=8 __min_full_resource_pool_memory=268435456 datafile_size=20G clog_disk_utilization_threshold=57", "log_disk_size"},
		"little memory":     {3, suggest.Inputs{Memory: 7 * gb}, large, large, "", "needs 8 GB of memory, and this server would have 7 GB", ""},
		"most of the disk":  {4, suggest.Inputs{Memory: 16 * gb}, small, small, "", "would take 17 GB of the 30 GB", ""},
		"asked for":         {4, suggest.Inputs{Memory: 16 * gb}, small, small, "datafile_size=8G log_disk_size=14G", "datafile_size=8G log_disk_size=14G", ""},
		"more than is free": {4, suggest.Inputs{Memory: 16 * gb}, small, small, "datafile_disk_percentage=20 log_disk_size=14336", "needs 42 GB on /, which has 30 GB", ""},
		"a full disk":       {3, suggest.Inputs{Memory: 16 * gb}, large, disk{"/log", 40 * gb, 1000 * gb}, "", "would fill /log to 98%", ""},
		"no size":           {4, suggest.Inputs{Memory: 16 * gb}, large, large, "memory_limit=lots", "memory_limit = lots: give a size", ""},
		"both":              {4, suggest.Inputs{Memory: 16 * gb}, large, large, "log_disk_size=20G log_disk_percentage=5", "log_disk_percentage would do nothing", ""},
	} {
		c.inputs.Version = installed.Version{Major: c.major}
		settings, err := observerRoom{c.inputs, c.inputs.Memory, c.data, c.log}.complete(settingsOf(c.given))
		got := settings.brief()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || (c.lack != "" && strings.Contains(got, c.lack)) {
			t.Errorf("%s: got %s\nwant %s, without %q", name, got, c.want, c.lack)
		}
	}
}
