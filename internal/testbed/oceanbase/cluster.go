package oceanbase

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
)

const sysTenant = "sys"

// cluster holds all that outlasts a restart.
type cluster struct {
	Format       int `json:"format"`
	Bootstrapped bool
	// Prefix begins the names of the cluster's databases in the backend.
	Prefix     string
	LastID     int
	Parameters map[string]string
	Units      map[string]unit
	Pools      map[string]*pool
	Tenants    map[string]*tenant
}

type unit struct {
	ID              int
	CPUs            float64
	Memory, LogDisk bytesize.Size
}

type pool struct {
	Unit   string
	Tenant int // 0 until the pool is granted
}

type tenant struct {
	ID                               int
	Name                             string
	Created                          time.Time
	Oracle                           bool
	Passwords, Variables, Parameters map[string]string
	Databases, LockedUsers           []string
	Groups                           map[string]*tableGroup
	// Freezes counts the compactions, and Frozen is when the last began.
	Freezes   int
	Frozen    time.Time
	Suspended bool
}

type tableGroup struct {
	Partitions int
	Tables     []string // each as DATABASE.TABLE
}

// loadCluster reads the cluster from its file, or else makes a new one.
func (s *Server) loadCluster() error {
	if s.options.File == "" {
		s.cluster = newCluster(s.options)
		return nil
	}
	stored, err := durable.ReadJSON[cluster](s.options.File, "a stand-in's cluster", 1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.cluster = newCluster(s.options)
	case err != nil:
		return err
	default:
		s.cluster = *stored
	}
	return nil
}

// newCluster returns a cluster that has only the sys tenant.
func newCluster(options Options) cluster {
	sysMemory := min(2*bytesize.GB, (options.MemoryLimit-options.SystemMemory)/4)
	c := cluster{
		Format:       1,
		Bootstrapped: !options.Blank,
		Prefix:       "ob" + strings.ToLower(rand.Text()[:6]),
		Parameters:   map[string]string{},
		Units:        map[string]unit{"sys_unit_config": {ID: 1, CPUs: 1, Memory: sysMemory, LogDisk: 2 * bytesize.GB}},
		Pools:        map[string]*pool{"sys_pool": {Unit: "sys_unit_config", Tenant: 1}},
		Tenants:      map[string]*tenant{},
	}
	c.addTenant(sysTenant).Variables["ob_tcp_invited_nodes"] = "%"
	c.LastID = 1000
	return c
}

func (s *Server) saveCluster() *sqlError {
	if s.options.File == "" {
		return nil
	}
	if err := durable.WriteJSON(s.options.File, &s.cluster, 0o600); err != nil {
		return stateError(4009, "58030", "IO error: %v", err)
	}
	return nil
}

func (c *cluster) nextID() int {
	c.LastID++
	return c.LastID
}

func (c *cluster) addTenant(name string) *tenant {
	t := &tenant{
		ID:         c.nextID(),
		Name:       name,
		Created:    time.Now().UTC(),
		Passwords:  map[string]string{"root": ""},
		Variables:  map[string]string{},
		Parameters: map[string]string{},
		Databases:  []string{"test"},
		Groups:     map[string]*tableGroup{},
	}
	c.Tenants[name] = t
	return t
}

// backendName returns the name in MySQL of a tenant's database.
func (c *cluster) backendName(t *tenant, database string) string {
	return fmt.Sprintf("%s_%d_%s", c.Prefix, t.ID, database)
}

// assigned returns what the pools have taken together.
func (c *cluster) assigned() (sum unit) {
	for _, p := range c.Pools {
		u := c.Units[p.Unit]
		sum.CPUs += u.CPUs
		sum.Memory += u.Memory
		sum.LogDisk += u.LogDisk
	}
	return sum
}

// memoryCapacity returns the memory for all units.
func (s *Server) memoryCapacity() bytesize.Size {
	reserved := parseSize(s.parameter(nil, "system_memory"))
	if reserved == 0 { // 4.x then chooses by itself
		reserved = s.options.SystemMemory
	}
	return s.options.MemoryLimit - reserved
}

// parseSize returns 0 for a text that is no size, which is too little for anything.
func parseSize(text string) bytesize.Size {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return bytesize.Size(n)
	}
	size, _ := bytesize.Parse(text)
	return size
}
