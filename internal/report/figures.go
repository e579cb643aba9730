package report

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
)

// maxRows bounds a table of devices, waits or statements.
const maxRows = 10

// leftOutNote says that a table shows only maxRows of its items. It is empty if the table shows them all.
func leftOutNote(count int, items string) string {
	if count <= maxRows {
		return ""
	}
	return fmt.Sprintf("These are the first %d of %d %s. %s has all.", maxRows, count, items, result.ResultFile)
}

func oneDecimal(x float64) string {
	return fmt.Sprintf("%.1f", x)
}

func percent(x float64) string {
	return oneDecimal(x) + "%"
}

func microseconds(x float64) string {
	return wording.Figure(x) + " µs"
}

func megabytes(bytes float64) string {
	return wording.Figure(bytes / float64(bytesize.MB))
}

// figureIf formats a figure that was measured, and otherwise returns describe.NoValue.
func figureIf(measured bool, x float64) string {
	if !measured {
		return describe.NoValue
	}
	return wording.Figure(x)
}
