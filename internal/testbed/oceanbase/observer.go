package oceanbase

import (
	"context"
	"maps"
	"slices"
)

// startupParameters lists the cluster's parameters that are given on an observer's command line.
var startupParameters = map[string]parameterSpec{
	"clog_disk_utilization_threshold": {on3: "80"},
	"cpu_count":                       {on3: "0", on4: "0"},
	"data_dir":                        {on3: "store", on4: "store"},
	"datafile_disk_percentage":        {on3: "90", on4: "0"},
	"datafile_size":                   {on3: "0M", on4: "0M"},
	"enable_syslog_wf":                {on3: "True", on4: "True"},
	"log_disk_size":                   {on4: "0M"},
	"memory_limit":                    {on3: "0M", on4: "0M"},
	"use_large_pages":                 {on3: "false", on4: "false", static: true},
}

var userCommands = []command{
	{
		pattern:   grammar(`CREATE USER NAME IDENTIFIED BY ` + passwordLiteral),
		privilege: "CREATE USER", run: (*session).createUser,
	},
	{
		pattern:   grammar(`ALTER USER NAME ACCOUNT LOCK`),
		privilege: "CREATE USER", run: (*session).lockUser,
	},
	{
		pattern:   grammar(`GRANT ALL(?: PRIVILEGES)? ON \*\.\* TO NAME(?: WITH GRANT OPTION)?`),
		privilege: "GRANT", run: (*session).grantAll,
	},
}

// StartObserver is like Start, for a process that plays the observer itself and does nothing else. It teaches the whole
// package the parameters of a command line, and how users are made. As an observer does, it passes over a parameter
// that the cluster lacks, and prefers the others to what ALTER SYSTEM has stored.
func StartObserver(ctx context.Context, options Options) (*Server, error) {
	maps.Copy(parameters, startupParameters)
	commands = slices.Concat(commands, userCommands)

	given := options.Parameters
	options.Parameters = nil
	s, err := Start(ctx, options)
	if err != nil {
		return nil, err
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	for name, value := range given {
		if !parameters[name].perTenant && s.parameter(nil, name) != "" {
			s.cluster.Parameters[name] = value
		}
	}
	return s, nil
}
