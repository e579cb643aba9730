package tenant_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
)

// The tests with a server are the tests of the command, in cmd/dbdyno.

func TestAJournalOfFormat1CanBeReverted(t *testing.T) {
	const restoreLogLevel = "ALTER SYSTEM SET syslog_level = 'WDIAG'"
	cases := []struct {
		drop bool
		want []string
	}{
		{
			drop: false,
			want: []string{
				"ALTER TENANT `bench` SET VARIABLES ob_query_timeout = 10000000",
				"ALTER SYSTEM SET open_cursors = '50' TENANT = 'bench'",
				restoreLogLevel,
			},
		},
		{
			drop: true,
			want: []string{
				restoreLogLevel,
				"DROP TENANT `bench` FORCE",
				"DROP RESOURCE POOL bench_dbdyno_k3x9qa",
				"DROP RESOURCE UNIT bench_dbdyno_k3x9qa",
			},
		},
	}
	wantSize := tenant.Size{CPUs: 15, Memory: 48 * bytesize.GB, LogDisk: 144 * bytesize.GB}
	for _, c := range cases {
		var want []tenant.Statement
		for _, sql := range c.want {
			want = append(want, tenant.Statement{Tenant: "sys", SQL: sql})
		}
		report, err := tenant.PlanRevert("bench", "testdata/format1", c.drop)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(report.Statements, want) || report.Size != wantSize {
			t.Errorf("with drop %v the plan is %+v", c.drop, report)
		}
	}

	if _, err := tenant.PlanRevert("other", "testdata/format1", true); !usage.Is(err) {
		t.Errorf("another tenant's journal gives %v", err)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	requests := map[string]tenant.Request{
		"cannot name a tenant":       {Name: "a`; DROP TENANT b"},
		"OceanBase's own names":      {Name: "SYS"},
		"--database":                 {Database: "a-b"},
		"at least 1 GB":              {Size: tenant.Size{Memory: 512 * bytesize.MB}},
		"share the log's disk":       {Size: tenant.Size{LogDisk: 4 * bytesize.GB}},
		"without a password":         {AllowHosts: "%"},
		"use --allow-hosts":          {Variables: map[string]string{"ob_tcp_invited_nodes": "%"}},
		"not the name of a":          {Parameters: map[string]string{"a = 1, b": "2"}},
		"the journal would keep":     {Parameters: map[string]string{"backup_dest": "oss://b?access_key=k"}},
		"give addresses with commas": {AllowHosts: "' OR", Password: "p"},
	}
	for want, request := range requests {
		request.Name = cmp.Or(request.Name, "t")
		request.Database = cmp.Or(request.Database, "d")
		if _, err := tenant.Plan("3.1", request); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, without %q", request, err, want)
		}
	}
}

// Stored journals are found by the default directory, so its name must never change.
func TestTheJournalsDefaultDirectory(t *testing.T) {
	state := t.TempDir()
	names := map[string]string{
		"oceanbase://root@sys@127.0.0.1":              "bench-127.0.0.1-2881",
		"oceanbase://root@sys%23north@127.0.0.1:2883": "bench-127.0.0.1-2883-north",
	}
	environment := map[string]string{"XDG_STATE_HOME": state}
	for url, want := range names {
		command := tenant.Command{
			Name:         "bench",
			URL:          url,
			DryRun:       true,
			Getenv:       func(name string) string { return environment[name] },
			FindPassword: func(*db.Target) error { return nil },
		}
		_, err := command.Revert(t.Context(), false)
		wantText := filepath.Join(state, "dbdyno", "tenants", want) + " holds no journal"
		if !usage.Is(err) || !strings.Contains(err.Error(), wantText) {
			t.Errorf("%s gives %v, without %q", url, err, wantText)
		}
	}
}
