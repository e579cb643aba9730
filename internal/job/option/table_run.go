package option

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The bounds of a run.
const (
	MaxTerminals = 1_000_000
	// MaxTransactions is exact in any reader of JSON.
	MaxTransactions = 1 << 53
	// LongestRun bounds a window and a warm-up.
	LongestRun = 366 * 24 * time.Hour
)

// The options that shape a run.
var (
	Seed = Define(Unsigned(), Option{
		Name:  "seed",
		Help:  "the seed (default 1 for rows, and a fresh one for inputs)",
		Group: RunGroup, Verbs: Loading | Running | CrashTest | BenchmarkSQL,
		Effect: Harmless, Repeat: Always,
		Stored:  func(r *result.Result) string { return fmt.Sprint(r.Settings.Seed) },
		InPlans: Constant,
	})
	Terminals = Define(Whole(1, MaxTerminals).Labelled("int"), Option{
		Name:    "terminals",
		Aliases: []string{"threads"},
		Help:    "concurrent clients, also --threads (default 10, on SQLite 1)",
		Group:   RunGroup, Verbs: Running | CrashTest, Common: Bench | Run | CrashTest,
		Variants: []Variant{
			{Verbs: CrashTest, Help: "concurrent clients (default 10)"},
			{Verbs: Tune, Help: "the terminals to start from (default 10)"},
		},
		Effect: Unlike, Repeat: Always, Stored: storedTerminals, Difference: Difference{Text: comparedTerminals},
		InPlans: Countable,
	})
	Duration = Define(Time(1, LongestRun, "give a time above 0s and up to a year"), Option{
		Name:  "duration",
		Help:  "the window to measure (default 60s, on SQLite 10s)",
		Group: RunGroup, Verbs: Running | CrashTest, Common: Bench | Run | CrashTest | Sweep,
		Variants: []Variant{
			{Verbs: CrashTest, Help: "the load before each kill", Default: "10s"},
			{Verbs: Tune, Help: "each trial's window (default 1/120 of the budget, from 2s to 5m)"},
		},
		Effect: Listed, Repeat: Always, Stored: storedDuration, Difference: Difference{Text: comparedDuration},
		Displaces: []string{"transactions"},
	})
	Transactions = Define(Whole[int64](1, MaxTransactions).Labelled("int"), Option{
		Name:  "transactions",
		Help:  "measure this many transactions, in place of a time",
		Group: RunGroup, Verbs: Running,
		Effect: Listed, Repeat: Always, Stored: storedTransactions,
		Difference: Difference{Text: func(r *result.Result) string { return UnlessZero(r.Settings.Transactions) }},
		InPlans:    ZeroIsNone, Displaces: []string{"duration"},
	})
	Warmup = Define(Time(0, LongestRun, "give a time from 0s up to a year"), Option{
		Name:  "warmup",
		Help:  "time before the window (default 15s, on SQLite 2s, paced 30s)",
		Group: RunGroup, Verbs: Running | CrashTest, Common: Bench | Run,
		Variants: []Variant{
			{Verbs: CrashTest, Help: "further load before that", Default: "0s"},
			{Verbs: Tune, Help: "time before each window (default half of it)"},
		},
		Effect: Listed, Repeat: Always,
		Stored:     func(r *result.Result) string { return formatSeconds(r.Settings.WarmupSeconds) },
		Difference: Difference{Text: comparedWarmup},
	})
	Rate = Define(rateType(false), Option{
		Name:  "rate",
		Help:  "an open loop of `N` transactions a second",
		Group: RunGroup, Verbs: Running | CrashTest, Common: Run,
		Effect: Unlike, Repeat: Always,
		Stored:  func(r *result.Result) string { return UnlessZero(r.Settings.Rate) },
		InPlans: ZeroIsNone, Displaces: []string{"rate-limit"},
	})
	RateLimit = Define(rateType(true), Option{
		Name:  "rate-limit",
		Help:  "slow the closed loop to `N` transactions a second; 0 for no limit",
		Group: RunGroup, Verbs: Running,
		Effect: Unlike, Repeat: Always,
		Stored:    func(r *result.Result) string { return UnlessZero(r.Settings.RateLimit) },
		Displaces: []string{"rate"},
	})
	Mode = Define(Choice(db.Pipelined, db.Serial, db.Procedures), Option{
		Name: "mode", Default: string(db.Pipelined),
		Help:  "how statements are sent",
		Group: RunGroup, Verbs: Running | CrashTest | DropIns, Common: BenchmarkSQL,
		Variants: []Variant{
			{Verbs: DropIns, Default: string(db.Serial), Choices: spelling.Words([]db.Mode{db.Serial, db.Pipelined})},
			{Verbs: BenchmarkSQL, Choices: spelling.Words([]db.Mode{db.Serial, db.Pipelined, db.Procedures})},
		},
		Effect: Unlike, Repeat: Always,
		Stored: func(r *result.Result) string { return r.Settings.Mode },
	})
	Statements = Define(Choice(db.Prepared, db.AsText), Option{
		Name:  "statements",
		Help:  "their form",
		Group: RunGroup, Verbs: Running | CrashTest | DropIns,
		Variants: []Variant{
			{Verbs: Running | CrashTest, Default: string(db.Prepared)},
			{Verbs: DropIns, Help: "in place of the tool's"},
		},
		Effect: Unlike, Repeat: Always,
		Stored: func(r *result.Result) string { return r.Settings.Statements },
	})
	Isolation = Define(Choice(db.ReadCommitted, db.RepeatableRead, db.Serializable, db.ServerDefault), Option{
		Name:  "isolation",
		Help:  "level",
		Group: RunGroup, Verbs: Running | CrashTest | DropIns,
		Variants: []Variant{
			{Verbs: Running | CrashTest, Default: string(db.ReadCommitted)},
			{Verbs: DropIns, Help: "in place of the tool's"},
		},
		Effect: Unlike, Repeat: Always,
		Stored: func(r *result.Result) string { return r.Settings.Isolation },
	})
	RetryErrors = Define(errorCodesType(), Option{
		Name:  "retry-errors",
		Help:  "retry after these errors too, or after all",
		Group: RunGroup, Verbs: Running,
		Effect: Unlike, Repeat: Always,
		Stored:     func(r *result.Result) string { return strings.Join(r.Settings.RetriedErrors, ",") },
		Difference: Difference{Key: "retried errors", Text: comparedErrorCodes},
	})
	// CheckDepth has the words of workload.Depth.
	CheckDepth = Define(Choice("quick", "full", "none"), Option{
		Name: "check", Default: "none",
		Help:  "consistency conditions after the run",
		Group: RunGroup, Verbs: Running | CrashTest | Check, Common: Check,
		Variants: []Variant{
			{Verbs: Bench, Default: "quick"},
			{Verbs: CrashTest, Default: "full"},
			{Verbs: Check, Default: "full", Help: "the first conditions, or all", Choices: []string{"quick", "full"}},
		},
		Effect: Harmless, Repeat: Always,
		Stored: func(r *result.Result) string { return r.Settings.Check },
	})
	ClientCPUs = Define(Text(), Option{
		Name:  "client-cpus",
		Help:  "run the terminals on this `LIST` of CPUs, or on those of a saved host plan",
		Group: RunGroup, Verbs: Running | DropIns,
		Path: CPUsOrPlan, Effect: Observed, Repeat: IfGiven,
	})
	Out = Define(Text(), Option{
		Name:  "out",
		Help:  "the result's `DIR` (default a new one in ./dbdyno-results)",
		Group: RunGroup, Verbs: Running | CrashTest | DropIns, Common: Running | CrashTest | BenchmarkSQL,
		Variants: []Variant{
			{Verbs: DropIns, Help: "the `DIR` for dbdyno's own result"},
			{Verbs: Experiments, Help: "the experiment's `DIR`; one that holds the same experiment is resumed" +
				" (default a new one in ./dbdyno-results)"},
		},
		Path: LocalPath, Scope: Command, Effect: Harmless, Repeat: Never,
	})
	ReportInterval = Define(wholeSecondsType(), Option{
		Name:  "report-interval",
		Help:  "time between progress lines; 0s for none",
		Group: RunGroup, Verbs: Running | CrashTest,
		Variants: []Variant{
			{Verbs: Bench | Run | CrashTest, Default: "1s"},
			{Verbs: BenchmarkSQL, Default: "10s"},
			{Verbs: Experiments, Help: "time between a trial's progress lines (default none)"},
		},
		Scope: Incidental, Effect: Harmless, Repeat: Never,
	})
)

// The options that say what is collected beyond the usual.
var (
	SSH = Define(Text(), Option{
		Name:  "ssh",
		Help:  "the database's machine `HOST`, which is watched and has --server or --engine",
		Group: WatchGroup, Verbs: onDatabase,
		Variants: []Variant{
			{Verbs: Load | Check | Drop, Help: "the machine `HOST` that has --server, through your own ssh"},
			{Verbs: CrashTest, Help: "work on `HOST`, through your own ssh; the directories are there"},
		},
		Scope: Controller, Effect: Observed, Repeat: IfGiven,
	})
	Sudo = Define(Bool(), Option{
		Name:  "sudo",
		Help:  "there, run under sudo",
		Group: WatchGroup, Verbs: onDatabase,
		Scope: Controller, Effect: Harmless, Repeat: IfGiven,
	})
	SSHTimeout = Define(Patience, Option{
		Name: "ssh-timeout", Default: "1m",
		Help:  "how long that machine may be silent, and how long it goes on without this process",
		Group: WatchGroup, Verbs: onDatabase,
		Scope: Incidental, Effect: Harmless, Repeat: IfGiven,
	})
	RemoteBinary = Define(Text(), Option{
		Name:  "remote-binary",
		Help:  "dbdyno for that machine's architecture, as a `FILE` here",
		Group: WatchGroup, Verbs: onDatabase,
		Variants: []Variant{{Verbs: Load, Help: "dbdyno for the other machines' architecture, as a `FILE` here"}},
		Path:     LocalPath, Scope: Controller, Effect: Harmless, Repeat: IfGiven,
	})
	Waits = Define(Bool(), Option{
		Name:  "waits",
		Help:  "have a managed server time its waits and statements; it is restarted for that",
		Group: WatchGroup, Verbs: Running | DropIns,
		Scope: Controller, Effect: Observed, Repeat: IfGiven,
	})
	Profile = Define(Bool(), Option{
		Name:  "profile",
		Help:  "run perf on the database during the window",
		Group: WatchGroup, Verbs: Running | DropIns,
		Effect: Observed, Repeat: IfGiven,
	})
	// CallGraph has the words of perf.CallGraph.
	CallGraph = Define(Choice("fp", "dwarf"), Option{
		Name:  "call-graph",
		Help:  "how perf finds callers (default fp)",
		Group: WatchGroup, Verbs: Running | DropIns,
		Effect: Harmless, Repeat: IfGiven,
	})
	MetricsAddress = Define(Parsed(parseListenAddress), Option{
		Name:  "metrics-addr",
		Help:  "serve the live figures to Prometheus on `[HOST:]PORT` (default host loopback)",
		Group: WatchGroup, Verbs: Running | DropIns,
		Scope: Incidental, Effect: Harmless, Repeat: Never,
	})
)

// UnlessZero writes a stored number as a flag would have it. A 0 means that the run had none.
func UnlessZero[T int | int64 | float64](number T) string {
	if number == 0 {
		return ""
	}
	return FormatDecimal(float64(number))
}

func formatSeconds(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
}

// storedTerminals is empty for a paced run, whose terminals follow from its size.
func storedTerminals(r *result.Result) string {
	if r.Settings.Pacing != nil {
		return ""
	}
	return UnlessZero(r.Settings.Terminals)
}

func comparedTerminals(r *result.Result) string {
	if r.Settings.Pacing != nil {
		return fmt.Sprint(r.Settings.PerWarehouse, " a warehouse")
	}
	return UnlessZero(r.Settings.Terminals)
}

// endedAtCount tells which limit to repeat, since sysbench's options may give both a time and a count.
func endedAtCount(r *result.Result) bool {
	s := r.Settings
	return s.Transactions > 0 && (s.DurationSeconds == 0 || r.Total().Ended() >= s.Transactions)
}

func storedTransactions(r *result.Result) string {
	if !endedAtCount(r) {
		return ""
	}
	return UnlessZero(r.Settings.Transactions)
}

func storedDuration(r *result.Result) string {
	if endedAtCount(r) {
		return ""
	}
	return formatSeconds(r.Settings.DurationSeconds)
}

func comparedWarmup(r *result.Result) string { return fmt.Sprint(r.Settings.WarmupSeconds, "s") }

func comparedDuration(r *result.Result) string {
	if r.Settings.DurationSeconds == 0 {
		return ""
	}
	return fmt.Sprint(r.Settings.DurationSeconds, "s")
}

func comparedErrorCodes(r *result.Result) string {
	return strings.Join(slices.Sorted(slices.Values(r.Settings.RetriedErrors)), ",")
}

// rateType is transactions a second.
func rateType(zeroIsNone bool) Type[float64] {
	parse := func(text string) (float64, error) {
		rate, err := ParseDecimal(text)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return 0, errors.New("give a number in plain digits")
		case rate == 0 && zeroIsNone:
			return 0, nil
		case rate < 0.001 || rate > 1e9:
			return 0, errors.New("give a number from 0.001 to a billion")
		default:
			return rate, nil
		}
	}
	return Type[float64]{Label: "float", Parse: parse, Format: func(rate float64) string { return fmt.Sprint(rate) }}
}

func wholeSecondsType() Type[time.Duration] {
	const advice = "give whole seconds"
	seconds := Time(0, 1<<63-1, advice)
	parseTime := seconds.Parse
	seconds.Parse = func(text string) (time.Duration, error) {
		length, err := parseTime(text)
		if err == nil && length%time.Second != 0 {
			return 0, errors.New(advice)
		}
		return length, err
	}
	return seconds
}

func errorCodesType() Type[[]string] {
	errorCode := regexp.MustCompile(`^(all|[0-9A-Z][0-9A-Z-]{0,15})$`)
	parse := func(text string) ([]string, error) {
		codes := strings.Split(text, ",")
		for _, code := range codes {
			if !errorCode.MatchString(code) {
				return nil, errors.New("give all, or the server's error codes with commas, as in 1317,1047 or 57014")
			}
		}
		return codes, nil
	}
	format := func(codes []string) string { return strings.Join(codes, ",") }
	return Type[[]string]{Label: "CODES", Parse: parse, Format: format}
}

// parseListenAddress reads [HOST:]PORT. The default host is loopback.
func parseListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil {
		return "", errors.New("give PORT or HOST:PORT, as in 9400 or 0.0.0.0:9400")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}
