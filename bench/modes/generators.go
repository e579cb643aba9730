package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

// generator is a load generator in one of its modes. All get the same mix, isolation and random homes.
type generator struct {
	name          string
	isPeer        bool
	districtTable string // the table that counts the orders
	load          func(context.Context, *rig.Server) error
	command       func(server *rig.Server, terminals int) []string
}

// generators returns all that the flags ask for, dbdyno's first.
func (o options) generators() []generator {
	var all []generator
	for _, mode := range o.modes {
		all = append(all, o.dbdyno(o.builds.Current, mode))
	}
	for _, earlier := range o.builds.All()[1:] {
		all = append(all, o.dbdyno(earlier, pipelined))
	}
	for _, peer := range o.peers {
		all = append(all, o.underPgbench(peer))
	}
	if o.goTPC != "" {
		all = append(all, o.goTPCGenerator())
	}
	return all
}

func rowName(build rig.Build, mode string) string { return build.Name + ", " + mode }

func (o options) loadWith(ctx context.Context, build rig.Build, server *rig.Server) error {
	args := rig.LoadTPCC(server.Database.Target.String(), o.warehouses)
	return rig.Run(ctx, server.Directory, build.Command(args...))
}

func (o options) dbdyno(build rig.Build, mode string) generator {
	return generator{
		name:          rowName(build, mode),
		districtTable: "bmsql_district",
		load:          func(ctx context.Context, server *rig.Server) error { return o.loadWith(ctx, build, server) },
		command: func(server *rig.Server, terminals int) []string {
			args := rig.RunTPCC(server.Database.Target.String(), terminals)
			return append(build.Command(args...), "--mode", mode)
		},
	}
}

func (o options) underPgbench(peer peerSQL) generator {
	return generator{
		name:          peer.name,
		isPeer:        true,
		districtTable: "district",
		load: func(ctx context.Context, server *rig.Server) error {
			if err := o.loadWith(ctx, o.builds.Current, server); err != nil {
				return err
			}
			return runScript(ctx, server, peer.setup)
		},
		command: func(server *rig.Server, terminals int) []string {
			variables := []string{fmt.Sprint("--define=warehouses=", o.warehouses)}
			pgbench := rig.Pgbench{Binary: o.pgbench, Server: server, Threads: 1}
			return pgbench.Run(terminals, slices.Concat(variables, peer.scripts)...)
		},
	}
}

// runScript runs several statements on PostgreSQL, which dbdyno's own connections refuse to do.
func runScript(ctx context.Context, server *rig.Server, script string) error {
	target := server.Database.Target
	config, err := pgconn.ParseConfig(target.String())
	if err != nil {
		return err
	}
	config.Password = string(target.Password)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return conn.Exec(ctx, script).Close()
}

func (o options) goTPCGenerator() generator {
	on := func(server *rig.Server) rig.GoTPC {
		return rig.GoTPC{Binary: o.goTPC, Server: server, Warehouses: o.warehouses}
	}
	return generator{
		name:          "go-tpc",
		isPeer:        true,
		districtTable: "district",
		load: func(ctx context.Context, server *rig.Server) error {
			return rig.Run(ctx, server.Directory, on(server).Load())
		},
		command: func(server *rig.Server, terminals int) []string { return on(server).Run(terminals) },
	}
}
