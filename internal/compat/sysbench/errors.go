package sysbench

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/measure/runner"
)

// alwaysRetried is sysbench's default for --mysql-ignore-errors. dbdyno retries these whatever the option says.
var alwaysRetried = []string{"1213", "1020", "1205"}

// ignoredErrors reads --mysql-ignore-errors, and returns the codes that a run would not otherwise retry.
func (p *parser) ignoredErrors() []string {
	var codes []string
	for _, word := range list(p.connection.ignoredErrors) {
		if strings.EqualFold(word, runner.AllErrors) {
			return []string{runner.AllErrors}
		}
		number, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			p.Remarks.Errorf(p.places["mysql-ignore-errors"],
				"--mysql-ignore-errors: %+q is neither all nor the number of an error", word)
			return nil
		}
		if code := strconv.FormatUint(number, 10); !slices.Contains(alwaysRetried, code) {
			codes = append(codes, code)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
