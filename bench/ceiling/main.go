//go:build linux

// Command ceiling measures how many transactions dbdyno can make on a core, against a server that answers at once.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

// workload is what the terminals do.
type workload string

const (
	pointSelect workload = "point-select"
	pipelined   workload = "pipelined"
	procedures  workload = "procedures"
)

var allWorkloads = []workload{pointSelect, pipelined, procedures}

// args returns dbdyno's arguments.
func (w workload) args(url string, terminals int) []string {
	if w == pointSelect {
		return rig.RunUntilKilled("oltp_point_select", url, terminals)
	}
	return append(rig.RunTPCC(url, terminals), "--mode", string(w))
}

type benchmark struct {
	builds             rig.Builds
	schedule           rig.Schedule
	workloads          []workload
	connections, cores rig.Counts

	upstream *rig.Server // the real one, which holds the tables
}

func main() {
	b := &benchmark{
		schedule:    rig.Schedule{Rounds: 5, Turns: 1, Window: 500 * time.Millisecond, Warmup: 500 * time.Millisecond},
		workloads:   allWorkloads,
		connections: rig.Counts{10, 1000, 10_000},
		cores:       rig.Counts{1, 2},
	}
	b.builds.AddFlags()
	b.schedule.AddFlags()
	flag.Func("workloads", "a `list` of point-select, pipelined and procedures (default all)", b.setWorkloads)
	flag.Var(&b.connections, "connections", "a `list` of numbers of connections")
	flag.Var(&b.cores, "cores", "a `list` of numbers of cores for the client")
	upstream := flag.String("serve", "", "only be the server that answers at once, before the PostgreSQL at this `URL`")
	flag.Parse()

	run := b.start
	if *upstream != "" {
		run = func() error { return serve(*upstream) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) setWorkloads(list string) error {
	b.workloads = nil
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(allWorkloads, workload(name)) {
			return fmt.Errorf("there is no workload %q", name)
		}
		b.workloads = append(b.workloads, workload(name))
	}
	return nil
}

func (b *benchmark) start() error {
	if err := b.builds.Resolve(); err != nil {
		return err
	}
	if err := b.schedule.Check(); err != nil {
		return err
	}
	if slices.Max(b.cores) > runtime.NumCPU() {
		return fmt.Errorf("-cores %v: this machine has only %d", &b.cores, runtime.NumCPU())
	}
	// The real server gets few of the connections, but dbdyno asks it for its limit.
	limit := fmt.Sprint("max_connections=", slices.Max(b.connections)+100)
	return rig.WithServer("postgres", b.run, limit, "shared_buffers=512MB")
}

func (b *benchmark) run(ctx context.Context, server *rig.Server) error {
	b.upstream = server
	if err := b.load(ctx); err != nil {
		return err
	}

	fmt.Printf("Against a server that answers at once; %v\n", b.schedule)
	for _, w := range b.workloads {
		t := table{figures: rig.Figures{}}
		for _, connections := range b.connections {
			if err := b.measure(ctx, w, connections, &t); err != nil {
				return err
			}
		}
		fmt.Printf("\n%s\n\n%v", w, t)
	}
	return nil
}

func (b *benchmark) load(ctx context.Context) error {
	const warehouses = 10
	if err := b.upstream.Restore(ctx, rig.Empty); err != nil {
		return err
	}
	url := b.upstream.Database.Target.String()
	workspace := rig.Workspace{Binary: b.builds.Current.Binary, Directory: b.upstream.Directory}
	return workspace.RunAll(ctx, rig.LoadTPCC(url, warehouses), []string{"load", "oltp_point_select", "--db", url})
}

// measure has the builds take turns, on each number of cores. Each has a server of its own.
func (b *benchmark) measure(ctx context.Context, w workload, connections int, t *table) error {
	builds := b.builds.All()
	if w == procedures {
		builds = builds[:1] // an earlier build may lack the mode
	}

	var tools []rig.Tool
	for _, cores := range b.cores {
		name := func(build rig.Build) string { return rowName(build, connections, cores) }
		t.comparisons = append(t.comparisons, rig.Comparison{Row: name(b.builds.Current), Base: name(b.builds.Before)})
		for _, build := range builds {
			server, err := startInstantServer(ctx, b.upstream, serverCPUs(cores))
			if err != nil {
				return err
			}
			defer server.stop()

			t.rows = append(t.rows, name(build))
			tools = append(tools, rig.Tool{
				Name:        name(build),
				Command:     onCPUs(firstCPUs(cores), build.Command(w.args(server.url, connections)...)),
				Directory:   b.upstream.Directory,
				Connections: connections,
				Underway:    5 * connections, // by then, their buffers have grown too
				Count:       server.count,
				ServerPID:   server.command.Process.Pid,
			})
		}
	}
	return b.schedule.TakeTurns(ctx, tools, t.figures)
}

func firstCPUs(count int) string { return fmt.Sprint("0-", count-1) }

// serverCPUs returns the CPU after the client's, or all of them if the client leaves none.
func serverCPUs(clientCores int) string {
	if clientCores == runtime.NumCPU() {
		return firstCPUs(clientCores)
	}
	return fmt.Sprint(clientCores)
}

func onCPUs(list string, command []string) []string {
	return append([]string{"taskset", "--cpu-list", list}, command...)
}
