package publish

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// IsReport reports whether a file's content is a report of dbdyno's, in any format and from any version. Reports
// carry no mark, so it goes by how each format begins. A document that only quotes a report is not one.
func IsReport(content []byte) bool {
	return isPage(content) || isJSON(content) || isCSV(content) || proseStart.Match(content)
}

// startsWithOneOf returns an expression that matches any of the patterns at the start of a file.
func startsWithOneOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)`)
}

var pageStart = regexp.MustCompile(
	`^<!doctype html>\n<html lang="en">\n<head>\n(<meta .*>\n)+<title>[^<]* · dbdyno</title>\n`)

func isPage(content []byte) bool {
	const pageEnd = "</footer>\n</body>\n</html>"
	return pageStart.Match(content) && bytes.HasSuffix(bytes.TrimSpace(content), []byte(pageEnd))
}

// requiredKeys lists some keys that the JSON of a run, a sweep, a comparison and a crash test always has.
var requiredKeys = [][]string{
	{"format", "workload", "engine", "settings", "throughput", "verdict"},
	{"format", "directory", "plan", "points", "comparisons", "trials"},
	{"a", "b", "metric", "comparisons", "findings"},
	{"format", "conclusion", "crashes", "recovery_seconds", "verdict"},
}

type jsonObject map[string]json.RawMessage

func (o jsonObject) hasAll(keys []string) bool {
	for _, key := range keys {
		if o[key] == nil {
			return false
		}
	}
	return true
}

func (o jsonObject) isReport() bool {
	return slices.ContainsFunc(requiredKeys, o.hasAll)
}

// isJSON accepts one report, or an array of at least one.
func isJSON(content []byte) bool {
	var single jsonObject
	if err := json.Unmarshal(content, &single); err == nil {
		return single.isReport()
	}

	var several []jsonObject
	if err := json.Unmarshal(content, &several); err != nil {
		return false
	}
	isForeign := func(o jsonObject) bool { return !o.isReport() }
	return len(several) > 0 && !slices.ContainsFunc(several, isForeign)
}

var csvHeading = startsWithOneOf(
	`result,transaction,valid,tps,nopm,completed,rolled_back,.*,connection_wait_p99_ms\n`,
	`point,(.*,)?runs,left_out,metric,throughput,.*,grade\n`,
	`a,b,ratio,ratio_low,ratio_high,significant,more_runs,ratio_per_core\n`,
	`server,engine,conclusion,crashes,recovery_seconds,acknowledged,lost,rolled_back_present\n`,
	`result,kind,status,valid,.*\n`,
)

func isCSV(content []byte) bool {
	if !csvHeading.Match(content) {
		return false
	}
	_, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	return err == nil
}

const (
	// wrappedLine matches the rest of a line, and the further lines that a narrow terminal may have made of it.
	wrappedLine = `.*\n(.+\n){0,8}`
	// runText matches the text of a run, from its heading to the line on the client.
	runText = `\S+ on \S` + wrappedLine + `\n  (.*\n)+?  Client: \S+ µs of CPU`
)

// proseStart matches the start of a report in Markdown or in text.
var proseStart = startsWithOneOf(
	// Markdown of one run, and of several.
	`## .*\n\n\S+ on .*\n\n- \*\*How fast\?\*\* `,
	`\| result \| workload and engine \| verdict \| durability \| limit \|`,
	// Either format, for directories of several kinds.
	`(# )?[\d,]+ stored results? of dbdyno\n`,
	// Text of one run, and of several, which have their paths before them.
	runText,
	`.+\n`+runText+`(.*\n)+?\n.+\n`+runText,
	// Either format, for a sweep, a crash test and a comparison.
	`(## )?(Sweep|Tuning|Search for the most warehouses) of\s`+wrappedLine+`\n?[\d,]+ trials? in `,
	`(## )?Crash test of\s`+wrappedLine+`\n?tpcc on `,
	`(## )?B against A\n\n?A: `,
)
