package sysbench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// sysbench's buckets are evenly spaced in the logarithm, from a microsecond to a hundred seconds.
const (
	bucketCount = 1024
	bucketWidth = 8 * math.Ln10 / (bucketCount - 1)
)

func bucketOf(latency time.Duration) int {
	return min(int(math.Round(math.Log(max(latency.Seconds()*1e6, 1))/bucketWidth)), bucketCount-1)
}

func histogram(buckets *[bucketCount]int64) string {
	const barLength = 40
	var text strings.Builder
	text.WriteString("Latency histogram (values are in milliseconds)\n")
	text.WriteString("       value  ------------- distribution ------------- count\n")
	most := float64(slices.Max(buckets[:]))
	for i, count := range buckets {
		if count > 0 {
			bar := strings.Repeat("*", int(math.Round(barLength*float64(count)/most)))
			fmt.Fprintf(&text, "%12.3f |%-*s %d\n", math.Exp(float64(i)*bucketWidth)/1000, barLength, bar, count)
		}
	}
	return text.String() + " \n"
}
