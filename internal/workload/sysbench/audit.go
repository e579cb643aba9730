package sysbench

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Audit says what the keys of a run were, and what they found.
func Audit(r *result.Result) (findings finding.List) {
	s := r.Settings
	if s.Keys == nil {
		return nil
	}
	findings.Addf(result.TopicKeys, finding.Note, "keys were %s; compare only with runs of the same --rand-type", describeKeys(s.Keys))
	if Name(r.Workload) != Insert && s.TableSize < r.Data.TableSize {
		findings.Addf(result.TopicTables, finding.Warning, "the run used only the first %s of the %s rows in each table; --table-size sets that",
			humanize.Comma(int64(s.TableSize)), humanize.Comma(int64(r.Data.TableSize)))
	}
	auditFound(&findings, r)
	return findings
}

func describeKeys(keys *result.Keys) string {
	switch keys.Type {
	case result.Special:
		return fmt.Sprintf("special, with %d%% of them on %d%% of the rows", keys.HotDraws, keys.HotRows)
	case result.Gaussian:
		return fmt.Sprintf("gaussian, each the mean of %d uniform ones", keys.Iterations)
	case result.Pareto:
		return fmt.Sprintf("pareto, with %.4g%% of them on the first %.4g%% of the rows", 100-100*keys.ParetoH, 100*keys.ParetoH)
	case result.Zipfian:
		return fmt.Sprintf("zipfian, with the exponent %g", keys.ZipfianExponent)
	default:
		return string(keys.Type)
	}
}
