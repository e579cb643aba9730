package benchmarksql

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The transaction types as BenchmarkSQL's log and result.csv name them, in the order of a result's.
var (
	logNames = []string{"New-Order", "Payment", "Order-Status", "Delivery", "Stock-Level"}
	csvNames = []string{"NEW_ORDER", "PAYMENT", "ORDER_STATUS", "DELIVERY", "STOCK_LEVEL"}
)

// FinalLines returns the log lines that BenchmarkSQL ends a run with.
func FinalLines(r *result.Result, now time.Time) string {
	var text strings.Builder
	log := func(level, message string) {
		fmt.Fprintf(&text, "%s [main] %-5s  jTPCC : %s\n", now.Format("15:04:05,000"), level, message)
	}
	start := r.Window.Start.In(now.Location())
	end := start.Add(time.Duration(r.Window.Seconds * float64(time.Second)))
	for _, message := range []string{
		"", "",
		"Measured tpmC (NewOrders) = " + twoDecimals(*r.Throughput.NOPM),
		"Measured tpmTOTAL = " + twoDecimals(r.Throughput.TPM),
		"Session Start     = " + start.Format(time.DateTime),
		"Session End       = " + end.Format(time.DateTime),
		"Transaction Count = " + strconv.FormatInt(r.Total().Completed, 10),
	} {
		log("INFO", "Term-00, "+message)
	}
	for i, name := range r.TransactionTypes {
		figures := r.Transactions[name]
		milliseconds := figures.Latency.Mean * float64(figures.Completed)
		log("INFO", fmt.Sprintf("executeTime[%s]=%.0f", logNames[i], milliseconds))
	}
	if r.Verdict.Pacing != nil { // the totals of version 6
		// Its maximum is the specification's for all warehouses, whatever the multipliers and the range of homes.
		const mostPerWarehouse = 12.86
		percent := 100 * *r.Throughput.NOPM / (mostPerWarehouse * float64(r.Settings.Warehouses))
		log("INFO", fmt.Sprintf("result, Overall NOPM: %12s (%.2f%% of the theoretical maximum)",
			humanize.Comma(int64(*r.Throughput.NOPM)), percent))
		log("INFO", fmt.Sprintf("result, Overall TPM:  %12s", humanize.Comma(int64(r.Throughput.TPM))))
	}
	for _, fault := range compat.Faults(r) {
		log("ERROR", "Term-00, the run is INVALID: "+fault)
	}
	return wording.Plain(text.String())
}

// twoDecimals cuts a number to two decimal places, and prints one at least, as Java does.
func twoDecimals(x float64) string {
	hundredths := math.Floor(100*x + 1e-6)
	return strings.TrimSuffix(strconv.FormatFloat(hundredths/100, 'f', 2, 64), "0")
}
