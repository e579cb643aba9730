package sysbench

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// optionList is some of sysbench's own options, in the order of the help. They are not in dbdyno's table.
type optionList []*option.Option

// The options by who takes them: every script, the oltp scripts, tpcc.lua, or both of those.
var generalOptions, oltpOptions, tpccOptions, tableOptions optionList

func (l optionList) find(name string) *option.Option {
	for _, o := range l {
		if o.Name == name {
			return o
		}
	}
	return nil
}

func define[T any](list *optionList, valueType option.Type[T], name, defaultValue, help string) option.Of[T] {
	handle := option.Private(valueType, option.Option{Name: name, Default: defaultValue, Help: help})
	*list = append(*list, handle.Option)
	return handle
}

// common puts an option into the short help.
func common[T any](handle option.Of[T]) option.Of[T] {
	handle.Common = option.Sysbench
	return handle
}

func general[T any](valueType option.Type[T], name, defaultValue, help string) option.Of[T] {
	return define(&generalOptions, valueType, name, defaultValue, help)
}

var (
	anyCount = option.Whole(0, math.MaxInt)
	seconds  = option.Whole(0, int(option.LongestRun/time.Second))
)

// The options that shape a run and its output.
var (
	threads    = common(general(option.Whole(1, option.MaxTerminals), "threads", "1", "concurrent clients"))
	runTime    = common(general(seconds, "time", "10", "seconds to run for; 0 for no limit"))
	events     = general(anyCount, "events", "", "transactions to stop after; 0 for no limit")
	warmupTime = general(seconds, "warmup-time", "", "seconds before those that count")
	rate       = general(option.Whole(0, 1_000_000_000), "rate", "",
		"an open loop of so many transactions a second")
	reportInterval = general(seconds, "report-interval", "", "seconds between interval lines; 0 for none")
	checkpoints    = general(option.Text(), "report-checkpoints", "",
		"`seconds`, with commas, at which to print the summary and start it afresh")
	percentile    = general(option.Whole(0, 100), "percentile", "95", "of latency; 0 for none")
	showHistogram = general(option.OnOff(), "histogram", "off", "print a histogram of latency")
	verbosity     = general(option.Whole(0, 5), "verbosity", "3", "below 3, print no statistics")
	randSeed      = general(anyCount, "rand-seed", "", "the seed; 0 for a fresh one in a run, and 1 in a load")
	psMode        = general(option.Choice("auto", "disable"), "db-ps-mode", "auto", "prepared statements")
	configFile    = general(option.Text(), "config-file", "", "a `FILE` of options, each line NAME=VALUE")
	showHelp      = general(option.OnOff(), "help", "off", "print this")
	showVersion   = general(option.OnOff(), "version", "off", "print the version that is played")
)

// account is the options with which one of sysbench's drivers names a database.
type account struct {
	hosts, ports, user, password, database option.Of[string]
}

func defineAccount(driver, port string) account {
	return account{
		hosts:    general(option.Text(), driver+"-host", "localhost", "`hosts`, with commas"),
		ports:    general(option.Text(), driver+"-port", port, "`ports`, with commas"),
		user:     general(option.Text(), driver+"-user", "sbtest", "the `user`"),
		password: general(option.Text(), driver+"-password", "", "the `password` (or $DBDYNO_PASSWORD)"),
		database: general(option.Text(), driver+"-db", "sbtest", "the `database`"),
	}
}

// common puts the main options of an account into the short help.
func (a account) common() account {
	common(a.hosts)
	common(a.user)
	common(a.database)
	return a
}

// namesDatabase reports whether any option but the password was given.
func (a account) namesDatabase(given option.Values) bool {
	return a.hosts.Given(given) || a.ports.Given(given) || a.user.Given(given) || a.database.Given(given)
}

// textOrOn is text whose flag may stand alone, for on.
func textOrOn() option.Type[string] {
	text := option.Text()
	text.Implied = "on"
	return text
}

// The options of the two drivers.
var (
	dbDriver       = common(general(option.Choice("mysql", "pgsql"), "db-driver", "mysql", "the protocol"))
	mysqlAccount   = defineAccount("mysql", "3306").common()
	mysqlSocket    = general(option.Text(), "mysql-socket", "", "`sockets`, in place of hosts")
	mysqlSSL       = general(textOrOn(), "mysql-ssl", "off", "off, on, or a `mode` of the mysql client")
	mysqlSSLCA     = general(option.Text(), "mysql-ssl-ca", "", "a `FILE` (default cacert.pem, if there is one)")
	mysqlSSLCert   = general(option.Text(), "mysql-ssl-cert", "", "a `FILE` (default client-cert.pem, likewise)")
	mysqlSSLKey    = general(option.Text(), "mysql-ssl-key", "", "a `FILE` (default client-key.pem, likewise)")
	mysqlSSLCipher = general(option.Text(), "mysql-ssl-cipher", "", "must be empty with TLS")
	ignoreErrors   = general(option.Text(), "mysql-ignore-errors", strings.Join(alwaysRetried, ","),
		"`codes` of errors to retry after, or all")
	pgsqlAccount = defineAccount("pgsql", "5432")
	pgsqlSSLMode = general(option.Text(), "pgsql-sslmode", "", "libpq's `sslmode`")
	databaseURL  = general(option.Text(), "db", "", "a dbdyno `URL`, in place of the drivers' options")
)

// The options of the scripts, apart from those that dbdyno's sysbench workloads define.
var (
	tableSize = common(define(&oltpOptions, option.Whole(0, workload.MaxTableSize), "table-size",
		strconv.Itoa(workload.DefaultTableSize), "rows in each table"))

	scale = define(&tpccOptions, option.Whole(1, workload.MaxWarehouses), "scale", "100",
		"warehouses in each set")
	trxLevel = define(&tpccOptions, option.Choice("rc", "rr", "ser"), "trx-level", "rr", "isolation")
	useFK    = define(&tpccOptions, option.OnOff(), "use-fk", "on", "load with foreign keys")
	_        = define(&tpccOptions, option.OnOff(), "force-pk", "off",
		"no effect: the history always has a primary key")
	enablePurge = define(&tpccOptions, option.OnOff(), "enable-purge", "off", "must be off")
	splittable  = define(&tpccOptions, option.OnOff(), "splittable", "off", "must be off on MySQL")
	reportCSV   = define(&tpccOptions, option.OnOff(), "report-csv", "off", "print interval lines as CSV")
	pgsqlSchema = define(&tpccOptions, option.Text(), "pgsql-schema", "", "the tables' `schema` on PostgreSQL")

	createTableOptions = define(&tableOptions, option.Text(), "create-table-options", "",
		"`SQL` to end each CREATE TABLE with on any engine")
	storageEngine     = define(&tableOptions, option.Text(), "mysql-storage-engine", "", "the tables' storage `engine`")
	mysqlTableOptions = define(&tableOptions, option.Text(), "mysql-table-options", "",
		"`SQL` to end each CREATE TABLE with on MySQL")
	tables = common(define(&tableOptions, option.Whole(1, option.MaxSets), "tables", "1",
		"tables, or for tpcc sets of them"))
)

// isForAnyScript is true of the options for random keys, which sysbench takes whatever the script.
func isForAnyScript(o *option.Option) bool { return strings.HasPrefix(o.Name, "rand-") }

// optionsOfAnyScript lists sysbench's general options, and dbdyno's own.
func optionsOfAnyScript() optionList {
	forKeys := slices.DeleteFunc(oltp.ScriptOptions(), func(o *option.Option) bool { return !isForAnyScript(o) })
	return slices.Concat(generalOptions, option.For(option.Sysbench), forKeys)
}

func optionsOfOLTP() optionList {
	return slices.Concat(oltpOptions, slices.DeleteFunc(oltp.ScriptOptions(), isForAnyScript), tableOptions)
}

func optionsOfTPCC() optionList { return slices.Concat(tpccOptions, tableOptions) }

// UsualOptions lists all that a command line for one of the oltp scripts may have.
func UsualOptions() []*option.Option { return slices.Concat(optionsOfAnyScript(), optionsOfOLTP()) }
