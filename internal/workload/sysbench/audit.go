package sysbench

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// auditor judges the results of sysbench's workloads.
type auditor struct{}

var _ interface {
	audit.LockAdviser
	audit.IDMover
} = auditor{}

// Audit says what the keys of a run were, and what they found.
func (auditor) Audit(r *result.Result) finding.List {
	keys := r.Settings.Keys
	if keys == nil {
		return nil
	}

	var findings finding.List
	findings.Addf(result.TopicKeys, finding.Note,
		"keys were %s; compare only with runs of the same --rand-type", describeKeys(keys))
	if Name(r.Workload) != Insert && r.Settings.TableSize < r.Data.TableSize {
		findings.Addf(result.TopicTables, finding.Warning,
			"the run used only the first %s of the %s rows in each table; --table-size sets that",
			humanize.Comma(int64(r.Settings.TableSize)), humanize.Comma(int64(r.Data.TableSize)))
	}
	auditMisses(&findings, r)
	auditReadsByK(&findings, r)
	return findings
}

func (auditor) AdviseOnLocks(*result.Result) (next, evidence string) {
	return "Spread the keys, with more rows or --rand-type uniform, or use fewer terminals.", ""
}

func (auditor) MovesLastID(workload string) bool {
	name := Name(workload)
	return name == Insert || name == Delete || name == BulkInsert
}

func describeKeys(keys *result.Keys) string {
	switch keys.Type {
	case result.Special:
		return fmt.Sprintf("special, with %d%% of them on %d%% of the rows", keys.HotDraws, keys.HotRows)
	case result.Gaussian:
		return fmt.Sprintf("gaussian, each the mean of %d uniform ones", keys.Iterations)
	case result.Pareto:
		return fmt.Sprintf("pareto, with %.4g%% of them on the first %.4g%% of the rows",
			100-100*keys.ParetoH, 100*keys.ParetoH)
	case result.Zipfian:
		return fmt.Sprintf("zipfian, with the exponent %g", keys.ZipfianExponent)
	default:
		return string(keys.Type)
	}
}
