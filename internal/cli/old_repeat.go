package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// given is flags as the user gave them, each with all its values.
type given map[string][]string

// givenFlags leaves --overwrite out, which holds for this command alone and is neither stored nor passed on.
func givenFlags(flags *pflag.FlagSet) given {
	all := given{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "overwrite" {
			all[flag.Name] = valuesOf(flag)
		}
	})
	return all
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// Flags that repeat more than the result's settings tell: for any run, and for one on a database that is made for it.
var (
	repeatedAlways = strings.Fields("mix password-file jdbc-jar jdbc-dialect jdbc-driver ssh sudo remote-binary waits profile call-graph")
	neverRepeated  = strings.Fields("db props out json report-interval metrics-addr replace dry-run")
)

// repeat returns the command that makes a run again, with every default that might change spelled out.
func (j *job) repeat(r *result.Result) []string {
	s, temporary := r.WholeSettings(), !j.named
	words, flags := []string{"dbdyno", "run", r.Workload}, settingFlags(r)
	switch {
	case temporary:
		words[1], flags["load-seed"] = "bench", []string{fmt.Sprint(j.load.Spec.Seed)}
	case j.server != nil:
		words = append(words, "--server", j.server.Directory)
	default:
		words = append(words, "--db", s.Database)
	}
	if len(j.run.CPUs) > 0 {
		flags["client-cpus"] = []string{j.run.CPUs.String()}
	}
	for name, values := range j.given {
		if slices.Contains(repeatedAlways, name) || (temporary && flags[name] == nil && !slices.Contains(neverRepeated, name)) {
			flags[name] = values
		}
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			if key, setting, ok := strings.Cut(value, "="); ok && (name == "set" || name == "env") {
				value = key + "=" + record.PublicValue(name+"."+key, setting)
			}
			if name == "table-options" { // which may hold a connection string
				value = record.PublicValue(name, value)
			}
			words = append(words, strings.TrimSuffix("--"+name+"="+value, map[bool]string{true: "=true"}[value == "true"]))
		}
	}
	return words
}

// settingFlags is a run's settings as flags.
func settingFlags(r *result.Result) given {
	s, flags := r.WholeSettings(), given{}
	set := func(name, value string) {
		if value != "" && value != "0" {
			flags[name] = []string{value}
		}
	}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	span := func(seconds float64) string {
		return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
	}
	flags["seed"] = []string{fmt.Sprint(s.Seed)}
	for name, value := range map[string]string{"mode": s.Mode, "statements": s.Statements, "isolation": s.Isolation, "check": s.Check, "home": s.Home,
		"terminals": fmt.Sprint(s.Terminals), "warehouses": fmt.Sprint(s.Warehouses), "table-size": fmt.Sprint(s.TableSize), "tables": fmt.Sprint(s.Tables),
		"warmup": span(s.WarmupSeconds), "rate": number(s.Rate), "rate-limit": number(s.RateLimit)} {
		set(name, value)
	}
	if s.Pacing != nil {
		delete(flags, "terminals")
		maps.Copy(flags, pacingFlags(s.Pacing, s.Connections))
	}
	// sysbench's options may give both a time and a count.
	if s.Transactions > 0 && (s.DurationSeconds == 0 || r.Total().Ended() >= r.Settings.Transactions) {
		set("transactions", fmt.Sprint(s.Transactions))
	} else {
		set("duration", span(s.DurationSeconds))
	}
	var weights []string
	for _, weight := range s.Mix {
		weights = append(weights, number(math.Round(1000*weight)/1000))
	}
	set("retry-errors", strings.Join(s.RetriedErrors, ","))
	set("mix", strings.Join(weights, ","))
	options := map[string]string{}
	for name, value := range s.Script {
		options[strings.ReplaceAll(name, "_", "-")] = fmt.Sprint(value)
	}
	if k := s.Keys; k != nil {
		set("rand-type", string(k.Type))
		maps.Copy(options, map[string]string{"rand-spec-iter": fmt.Sprint(k.Iterations), "rand-spec-pct": fmt.Sprint(k.HotRows), "rand-spec-res": fmt.Sprint(k.HotDraws),
			"rand-pareto-h": number(k.ParetoH), "rand-zipfian-exp": number(k.ZipfianExponent)})
	}
	// sysbench's own defaults are left out, since they are many and are not dbdyno's to change.
	usual := new(sysbench.Options).Flags()
	for name, value := range options {
		if flag := usual.Lookup(name); flag.Value.Set(value) == nil && flag.Value.String() != flag.DefValue {
			flags[name] = []string{flag.Value.String()}
		}
	}
	return flags
}
