package compare

import "github.com/dbdyno/dbdyno/internal/result"

// Metric is the unit of the throughput that is compared, as in "NOPM".
type Metric string

// commonMetric returns the metric by which all runs of some points are compared. That is transactions a second, unless
// they all have another.
func commonMetric(points []*Point) result.Metric {
	var metrics []result.Metric
	for _, point := range points {
		for _, r := range point.runs {
			metrics = appendIfMissing(metrics, r.ComparedMetric())
		}
	}
	if len(metrics) != 1 {
		return result.TPS
	}
	return metrics[0]
}
