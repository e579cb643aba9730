package tenant_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
)

// The tests with a server are those of the command.

func TestAJournalOfFormat1CanBeReverted(t *testing.T) {
	const level = "{sys ALTER SYSTEM SET syslog_level = 'WDIAG'}"
	for drop, want := range map[bool]string{
		false: "[{sys ALTER TENANT `bench` SET VARIABLES ob_query_timeout = 10000000} {sys ALTER SYSTEM SET open_cursors = '50' TENANT = 'bench'} " + level + "]",
		true:  "[" + level + " {sys DROP TENANT `bench` FORCE} {sys DROP RESOURCE POOL bench_dbdyno_k3x9qa} {sys DROP RESOURCE UNIT bench_dbdyno_k3x9qa}]",
	} {
		plan, err := tenant.PlanRevert("bench", "testdata/format1", drop)
		if err != nil || fmt.Sprint(plan.Statements) != want || plan.Size != (tenant.Size{CPUs: 15, Memory: 48 * bytesize.GB, LogDisk: 144 * bytesize.GB}) {
			t.Errorf("the plan is %+v, %v", plan, err)
		}
	}
	if _, err := tenant.PlanRevert("other", "testdata/format1", true); !usage.Is(err) {
		t.Errorf("another tenant's journal gives %v", err)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	for want, r := range map[string]tenant.Request{
		"cannot name a tenant":    {Name: "a`; DROP TENANT b"},
		"OceanBase's own names":   {Name: "SYS"},
		"--database":              {Database: "a-b"},
		"at least 1 GB":           {Size: tenant.Size{Memory: 512 * bytesize.MB}},
		"share the log's disk":    {Size: tenant.Size{LogDisk: 4 * bytesize.GB}},
		"without a password":      {AllowHosts: "%"},
		"use --allow-hosts":       {Variables: map[string]string{"ob_tcp_invited_nodes": "%"}},
		"not the name of a":       {Parameters: map[string]string{"a = 1, b": "2"}},
		"the journal would keep":  {Parameters: map[string]string{"backup_dest": "oss://b?access_key=k"}},
		"give addresses with com": {AllowHosts: "' OR", Password: "p"},
	} {
		r.Name, r.Database = cmp.Or(r.Name, "t"), cmp.Or(r.Database, "d")
		if _, err := tenant.Plan("3.1", r); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, without %q", r, err, want)
		}
	}
}
