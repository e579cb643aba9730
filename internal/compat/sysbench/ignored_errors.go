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
	for _, word := range splitList(ignoreErrors.Get(p.given)) {
		if strings.EqualFold(word, runner.AllErrors) {
			return []string{runner.AllErrors}
		}
		number, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			p.refuseValue(ignoreErrors.Option, "%v: %+q is neither all nor the number of an error", ignoreErrors, word)
			return nil
		}
		if code := strconv.FormatUint(number, 10); !slices.Contains(alwaysRetried, code) {
			codes = append(codes, code)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
