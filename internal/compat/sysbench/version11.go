package sysbench

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// onlyIn11 is the options that sysbench 1.1 has, and 1.0 refuses.
var onlyIn11 = []string{
	"warmup-time", "thread-init-timeout", "luajit-cmd", "rand-zipfian-exp", "create-table-options", "reconnect",
	"mysql-ssl-ca", "mysql-ssl-cert", "mysql-ssl-key", "mysql-compression-algorithms", "pgsql-sslmode",
}

// signOf11 names what shows that a command line was written for sysbench 1.1, or is empty if nothing does.
func signOf11(words []string, settings []setting) string {
	for _, s := range settings {
		_, notSwitch := option.ParseOnOff(s.value)
		switch {
		case slices.Contains(onlyIn11, s.name):
			return "--" + s.name
		case s.name == "mysql-ssl" && !s.bare && notSwitch != nil:
			return "a mode in --mysql-ssl"
		case s.name == "rand-type" && strings.EqualFold(s.value, string(result.Zipfian)):
			return "--rand-type=zipfian"
		}
	}
	if slices.Contains(words, "warmup") {
		return "the command warmup"
	}
	return ""
}

// takeDefaultsOf11 gives 1.1's defaults to the options that the command line leaves out.
func (p *parser) takeDefaultsOf11(sign string) {
	p.isFor11 = true
	// 1.1 has no special keys, so whoever shapes them means a version that does.
	choosesKeys := oltp.RandTypeOption.Given(p.given) ||
		oltp.RandSpecPctOption.Given(p.given) ||
		oltp.RandSpecResOption.Given(p.given)
	name := oltp.Name(p.script)
	if choosesKeys || !name.Known() || name == oltp.BulkInsert {
		return
	}
	p.offer(oltp.RandTypeOption.Option, string(result.Uniform))
	if p.Action == Run || p.Action == Prepare {
		p.Remarks.Notef(compat.CommandLine,
			"only sysbench 1.1 has %s, so keys are uniform, as there; --rand-type=special gives those of 1.0", sign)
	}
}
