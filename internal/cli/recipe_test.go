package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/recipes"
)

// armServer generates an untuned Kunpeng 920, with 128 GB on each node.
func armServer(t *testing.T, nodes, coresEach int) string {
	t.Helper()
	description := fmt.Sprintf(`
		cpu/online 0-%[1]d
		node/node{0-%[2]d}/meminfo Node # MemTotal: 134217728 kB
		node/node{0-%[2]d}/hugepages/hugepages-2048kB/nr_hugepages 0
		proc/meminfo MemTotal: %[3]d kB\nHugepagesize: 2048 kB
		proc/cpuinfo CPU implementer : 0x48\nCPU part : 0xd01
		proc/filesystems nodev tmpfs
		proc/sys/vm/swappiness 60
		proc/sys/kernel/numa_balancing 1
		proc/sys/net/core/somaxconn 128
		sys/kernel/mm/transparent_hugepage/enabled [always] madvise never
		sys/kernel/debug/sched_features NO_STEAL
		cpu/cpufreq/policy0/related_cpus 0-%[1]d
		cpu/cpufreq/policy0/cpuinfo_min_freq 200000
		cpu/cpufreq/policy0/cpuinfo_max_freq 2600000
		cpu/cpufreq/policy0/scaling_min_freq 200000
		cpu/cpufreq/policy0/scaling_max_freq 2600000
		cpu/cpu{0-%[1]d}/cache/index3/level 3
		sys/fs/resctrl/info/L3/cbm_mask ffff`, nodes*coresEach-1, nodes-1, nodes*134217728)
	var masks []string
	for node := range nodes {
		cpus := fmt.Sprintf("%d-%d", node*coresEach, (node+1)*coresEach-1)
		description += fmt.Sprintf("\nnode/node%d/cpulist %s\ncpu/cpu{%[2]s}/cache/index3/id %[1]d", node, cpus)
		masks = append(masks, fmt.Sprint(node, "=ffff"))
	}
	return string(kerneltest.Tree(t, description+"\nsys/fs/resctrl/schemata L3:"+strings.Join(masks, ";")))
}

type planned struct {
	schedule
	t     *testing.T
	notes string
}

func planOn(t *testing.T, root, flags string) planned {
	t.Helper()
	code, stdout, stderr := run(t, append(strings.Fields("sweep --dry-run --json "+flags), "--root", root)...)
	p := planned{t: t, notes: stderr}
	if err := json.Unmarshal([]byte(stdout), &p.schedule); code != 0 || err != nil {
		t.Fatalf("%s ended with %d, %v: %s", flags, code, err, stderr)
	}
	return p
}

func (p planned) names() string {
	var names []string
	for _, point := range p.Points {
		names = append(names, point.Name)
	}
	return strings.Join(names, ", ")
}

// expect compares what a point has with words of the form KEY=VALUE, in which an empty value is for a key that it lacks.
func (p planned) expect(name, words string) {
	p.t.Helper()
	i := slices.IndexFunc(p.Points, func(point plannedPoint) bool { return point.Name == name })
	if i < 0 {
		p.t.Fatalf("there is no %s among %s; %s", name, p.names(), p.notes)
	}
	point := p.Points[i]
	has := p.Options.With(point.Values).With(point.Settings).With(point.Host)
	has["database"], has["client"], has["memory"], has["knobs"] = point.CPUs.String(), point.ClientCPUs.String(), string(point.Policy)+point.Nodes.String(), fmt.Sprint(len(point.Host))
	for word := range strings.FieldsSeq(words) {
		if key, want, _ := strings.Cut(word, "="); has[key] != want {
			p.t.Errorf("%s has %s=%s, not %s", name, key, has[key], want)
		}
	}
}

func (p planned) noted(text string) {
	p.t.Helper()
	if !strings.Contains(p.notes, text) || !strings.Contains(fmt.Sprint(p.Findings), text) {
		p.t.Errorf("%q is not both printed and kept, in\n%s", text, p.notes)
	}
}

const sevenEighths = " database=0-27,32-59,64-91,96-123 client=28-31,60-63,92-95,124-127 "

func TestRecipesOnLargeMachines(t *testing.T) {
	root := armServer(t, 4, 32)
	t.Run("mogdb", func(t *testing.T) {
		p := planOn(t, root, "--recipe mogdb --change-host --engine-version 2.1")
		p.expect("unbound", "warehouses=1000 terminals=384 database= thread_pool_attr=384,4,(nobind) walwriter_cpu_bind= knobs=0")
		p.expect("bound", sevenEighths+"thread_pool_attr=333,4,(cpubind:1-27,32-59,64-91,96-123) walwriter_cpu_bind=0 numa_distribute_mode=all knobs=0"+
			" fsync=on synchronous_commit=on enable_double_write=on")
		p.expect("tuned-host", sevenEighths+"kernel.numa_balancing=0 transparent_hugepage:enabled=never net.core.somaxconn=16384")

		p = planOn(t, armServer(t, 8, 32), "--recipe mogdb --engine-version 2.1")
		const rest = "32-59,64-91,96-123,128-155,160-187,192-219,224-251"
		p.expect("bound", "terminals=500 database=0-27,"+rest+" thread_pool_attr=669,8,(cpubind:1-27,"+rest+") max_connections=768 xloginsert_locks=56")
	})
	t.Run("oceanbase", func(t *testing.T) {
		p := planOn(t, root, "--recipe oceanbase --change-host --frequency 2.4GHz")
		p.expect("cores=8", "workload=oltp_read_only terminals=512 database=0-7 client=96-127 cache_mask:L3:0=0xf frequency:policy0=2400000-2400000")
		p.expect("cores=48", "database=0-47 client=96-127 cache_mask:L3:0= cache_mask:L3:1=0xff")
		if len(p.Points) != 12 {
			t.Errorf("the points are %s", p.names())
		}
		p = planOn(t, armServer(t, 2, 36), "--recipe oceanbase")
		p.expect("cores=56", "database=0-55 client=56-71 knobs=0")
		p.noted("left out (cores=64, cores=72): that leaves the client less than an eighth")
		p.noted("left out (cores=80, cores=88, cores=96): the machine has 72 cores")
		p.noted("the frequency not held, since that takes --change-host")
	})
	t.Run("yashandb", func(t *testing.T) {
		p := planOn(t, root, "--recipe yashandb")
		if p.expect("terminals=384", "warehouses=1000 workers=32 foreign-keys=true duration=10m"); p.names() != "terminals=128, terminals=256, terminals=384" {
			t.Errorf("the points are %s", p.names())
		}
		planOn(t, root, "--recipe yashandb --warehouses 7 --terminals 9").expect("as given", "warehouses=7 terminals=9")
	})
	t.Run("mysql", func(t *testing.T) {
		p := planOn(t, root, "--recipe mysql --change-host --engine-version 8.4")
		p.expect("suggested", "warehouses=1000 terminals=300 knobs=0 innodb_buffer_pool_size=128G innodb_flush_log_at_trx_commit=1 innodb_doublewrite=ON")
		p.expect("bound", sevenEighths+"memory=interleave0-3 knobs=0")
		p.expect("partitioned", "partitions=64 database=")
		p.expect("kernel", "database= vm.swappiness=1 sched_feature:STEAL= transparent_hugepage:enabled=")
		p.expect("steal", "sched_feature:STEAL=on knobs=1")
		p.expect("huge-pages", "nr_hugepages:node3:2048kB=18959 vm.swappiness=") // a quarter of the pool, and room for the other buffers
		p.expect("huge-program", "mount:tmpfs=mounted knobs=1")
		p.expect("together", sevenEighths+"sched_feature:STEAL=on nr_hugepages:node0:2048kB=18959 innodb_spin_wait_delay=60")
		planOn(t, root, "--recipe mysql").noted("left out (kernel, steal, huge-pages, huge-program, together): that changes the host")
	})
	t.Run("mariadb", func(t *testing.T) {
		p := planOn(t, root, "--recipe mariadb --engine-version 10.8")
		p.expect("1-node terminals=1", "tables=10 warehouses=47 database=0-27 client=28-31,60-63,92-95,124-127 memory=bind0 waits=true profile=true thread_handling=pool-of-threads")
		p.expect("2-nodes terminals=64", "database=0-27,32-59 memory=bind0-1")
		if p.expect("4-nodes terminals=1024", sevenEighths+"memory=bind0-3 max_connections=1126 innodb_flush_log_at_trx_commit=1"); len(p.Points) != 33 {
			t.Errorf("the points are %s", p.names())
		}
		// More data than a node holds must not make the pool outgrow it.
		p = planOn(t, armServer(t, 2, 32), "--recipe mariadb --engine-version 10.8 --warehouses 100 --terminals 8")
		p.expect("1-node", "innodb_buffer_pool_size=76G")
		p.noted("left out (4-nodes): the machine has 64 cores, on 2 NUMA nodes")
	})
}

func TestFlagsBesideARecipe(t *testing.T) {
	root := armServer(t, 4, 32)
	planOn(t, root, "--recipe mariadb --transactions 100").expect("1-node terminals=1", "transactions=100 duration=")
	planOn(t, root, "--recipe mysql --paced").expect("suggested", "paced=true terminals=")
	planOn(t, root, "--recipe yashandb --client-cpus 120-127").expect("terminals=128", "client=120-127")
	planOn(t, root, "--recipe mysql --db mysql://127.0.0.1/bench").noted("left out (partitioned): the points differ in the layout")
	planOn(t, root, "--recipe mysql --db mysql://127.0.0.1/bench --replace").expect("partitioned", "partitions=64")
	for pool, warned := range map[string]bool{"120G": false, "600G": true} {
		if p := planOn(t, root, "--recipe mariadb --set innodb_buffer_pool_size="+pool); strings.Contains(p.notes, "the machine's 512 GB") != warned || (!warned && strings.Contains(p.notes, "warning")) {
			t.Errorf("a pool of %s gave %s", pool, p.notes)
		}
	}
}

// Each of the two layouts has a snapshot, and a restore puts a copy beside the files in use. The empty server has one of its log.
func TestTheDiskThatASweepTakes(t *testing.T) {
	const flags = "--recipe mysql --engine-version 8.4 --warehouses "
	p := planOn(t, armServer(t, 4, 32), flags+"1000")
	log, err := bytesize.Parse(p.Points[0].Settings["innodb_redo_log_capacity"])
	if want := 4*1000*110*bytesize.MB + 5*log; err != nil || p.Disk != want {
		t.Errorf("it takes %s, not %s; %v", p.Disk, want, err)
	}
	if code, _, stderr := run(t, strings.Fields("sweep --dry-run "+flags+"900000")...); code != 0 || !strings.Contains(stderr, "set TMPDIR to a larger disk") {
		t.Errorf("terabytes ended with %d and %q", code, stderr)
	}
}

func TestNoRecipeChangesTheHostUnasked(t *testing.T) {
	root := armServer(t, 4, 32)
	for _, name := range recipes.Names() {
		code, text, _ := run(t, "recipe", "show", name)
		saved := filepath.Join(t.TempDir(), "mine.toml")
		if err := os.WriteFile(saved, []byte(text), 0o600); err != nil || code != 0 {
			t.Fatal(code, err)
		}
		p := planOn(t, root, "--terminals 8 --plan "+saved)
		for _, point := range p.Points {
			p.expect(point.Name, "knobs=0 unsafe=")
		}
		if _, list, _ := run(t, "recipe", "list"); !strings.Contains(list, name+"  ") {
			t.Errorf("%s is not in\n%s", name, list)
		}
	}
}

func TestFormulasAndMistakesInPlans(t *testing.T) {
	root := armServer(t, 2, 50)
	t.Chdir(t.TempDir())
	write := func(text string) {
		if err := os.WriteFile("p.toml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("[vary]\nterminals = ['57% cpus', '0.1% cores', 2, 'nodes', 'max(node_cores, 3) + 1', '51% cpus']")
	if got := planOn(t, root, "--plan p.toml").names(); got != "terminals=57, terminals=1, terminals=2, terminals=51" {
		t.Errorf("the points are %s", got)
	}
	const fit = "fit = true\n[options]\nengine = 'mogdb'\n"
	for text, want := range map[string]string{
		fit + "terminals = '2 cups'":                        "one of cores, cpus, memory_warehouses,",
		fit + "terminals = '2GB'":                           "is no count",
		fit + "terminals = 'min(1,000, cpus)'":              "may be one number or two",
		fit + "terminals = 1.5":                             "terminals=1.5",
		fit + "host-tuning = 'interrupts'":                  "give all, or some of placement,",
		fit + "host-tuning = 'all'":                         "leaves no point",
		fit + "nodes = 3":                                   "leaves no point",
		fit + "change-host = true":                          "on the command line",
		fit + "[vary]\nmode = ['serial', 'fast']":           "mode=fast",
		"change_host = true":                                "there is no such key",
		"[options]\nengine='mogdb'\n[vary]\nnodes = [1, 4]": "on 2 NUMA nodes",
	} {
		write(text)
		if code, _, stderr := run(t, "sweep", "--plan", "p.toml", "--dry-run", "--root", root); code != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%q ended with %d and %q, not with 2 and %q", text, code, stderr, want)
		}
	}
	for line, want := range map[string]string{
		"sweep --dry-run --repeat 1000 --duration 8000h": "more than a year",
		"sweep --dry-run --memory 9999999TB":             "more than any machine has",
		"recipe show maria":                              "the nearest is mariadb",
		"sweep --recipe= --dry-run":                      "no recipe",
		"sweep --recipe mysql --plan p.toml":             "give one",
		"sweep --recipe mogdb --root " + root:            "--dry-run",
		"sweep --recipe mogdb --dry-run --root no":       "shows no CPU",
		"tune --engine yashandb --dry-run":               "cannot run the programs",
		"sweep --recipe yashandb":                        "name a server that runs with --db",
	} {
		if code, _, stderr := run(t, strings.Fields(line)...); code != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s ended with %d and %q, not with 2 and %q", line, code, stderr, want)
		}
	}
	if _, stdout, _ := run(t, "host", "plan", "--json", "--root", root); !strings.Contains(stdout, "die interleaving") {
		t.Errorf("two nodes of 50 cores get no advice: %s", stdout)
	}
}
