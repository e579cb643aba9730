package all

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// valuesOf reads options that are written as NAME=VALUE, with blanks between them.
func valuesOf(t *testing.T, options string) option.Values {
	t.Helper()
	values := option.NewValues(option.Bench)
	for _, assignment := range strings.Fields(options) {
		name, value, _ := strings.Cut(assignment, "=")
		if err := values.Add(option.Find(name), value); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

func TestEveryWorkloadIsMadeWithoutOptions(t *testing.T) {
	if name := workload.DefaultName(); name != "tpcc" {
		t.Errorf("the default is %s", name)
	}
	for _, name := range workload.Names() {
		w, err := workload.New(name, valuesOf(t, ""))
		if err != nil || w.Name() != name {
			t.Errorf("%s: got %v, %v", name, w, err)
		}
	}
}

func TestConflictingOptionsAreRefused(t *testing.T) {
	cases := []struct{ name, options, want string }{
		{"tpc", "", `unknown workload "tpc"`},
		{"tpcc", "connections=3", "--connections goes with --paced"},
		{"tpcc", "paced=true home=random", "--home random with --paced"},
		{"tpcc", "paced=true warehouses=2 warehouse-range=2-3", "--warehouse-range 2-3: the run has 2 warehouses"},
		{"tpcc", "paced=true rate=5", "--rate and --rate-limit with --paced"},
		{"tpcc", "paced=true warehouses=2 terminals=7", "--terminals 7 with --paced: each warehouse has 10"},
		{"oltp_insert", "paced=true", "--paced is for tpcc: oltp_insert has no keying"},
		{"oltp_insert", "think-time-multiplier=2", "--think-time-multiplier goes with --paced"},
		{"oltp_insert", "foreign-keys=true", "--foreign-keys is not an option of oltp_insert"},
		{"oltp_update_index", "index-updates=0", "leave oltp_update_index without any statement"},
		{"bulk_insert", "rate-limit=5", "cannot keep a rate"},
	}
	for _, c := range cases {
		_, err := workload.New(c.name, valuesOf(t, c.options))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.name, c.options, err, c.want)
		}
	}
}

func TestTheDefaultSizeOfALoad(t *testing.T) {
	cases := []struct {
		name, options string
		embedded      bool
		want          string
	}{
		{name: "tpcc", want: "10 warehouses"},
		{name: "tpcc", embedded: true, want: "2 warehouses"},
		{name: "tpcc", options: "tables=2 warehouses=3", want: "2 sets of 3 warehouses"},
		{name: "oltp_read_only", want: "1 table of 10,000 rows"},
		{name: "oltp_insert", options: "auto-inc=off table-size=5", want: "1 table"},
		{name: "bulk_insert", want: "7 tables"},
	}
	for _, c := range cases {
		w, err := workload.New(c.name, valuesOf(t, c.options))
		if err != nil {
			t.Fatal(err)
		}
		var request workload.Request
		workload.PlanLoad(w, &request, workload.LoadDefaults{Embedded: c.embedded, Terminals: 7})
		if got := request.Spec.Size.String(); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.name, c.options, got, c.want)
		}
	}
}

func TestTheDataSizeIsEstimated(t *testing.T) {
	cases := []struct {
		size workload.Size
		want bytesize.Size
	}{
		{size: workload.Size{}, want: 0},
		{size: workload.Size{Tables: 2}, want: 2 * 10_000 * 250},
		{size: workload.Size{TableSize: 4}, want: 4 * 250},
		{size: workload.Size{Tables: 2, Warehouses: 10}, want: 2200 * bytesize.MB},
	}
	for _, c := range cases {
		if got := workload.PlannedDataSize(c.size); got != c.want {
			t.Errorf("%v: got %v, want %v", c.size, got, c.want)
		}
	}
}

// Each option that a result stores has to read back as it was given, or the repeat command would run something else.
func TestStoredOptionsReadBackAsGiven(t *testing.T) {
	runs := map[string]string{
		"tpcc": "warehouses=9 home=fixed mix=45,43,4,4,4 paced=true keying-time-multiplier=0.5" +
			" think-time-multiplier=0.00001 terminals-per-warehouse=3 warehouse-range=2-4",
		"oltp_read_write": "table-size=7 point-selects=2 simple-ranges=3 sum-ranges=4 order-ranges=5" +
			" distinct-ranges=6 range-size=7 index-updates=8 non-index-updates=9 delete-inserts=0 range-selects=off" +
			" skip-trx=on same-table=on rand-type=pareto rand-spec-iter=2 rand-spec-pct=0 rand-spec-res=4" +
			" rand-pareto-h=0.000001 rand-zipfian-exp=1.5",
		"oltp_insert":          "auto-inc=off",
		"select_random_points": "random-points=3",
		"select_random_ranges": "number-of-ranges=3 delta=9",
	}
	for name, options := range runs {
		values := valuesOf(t, options)
		w, err := workload.New(name, values)
		if err != nil {
			t.Fatal(err)
		}
		var r result.Result
		w.Describe(&r.Settings, workload.Size{})
		for _, o := range values.Options() {
			want := values.Texts(o)[0]
			if got := o.StoredIn(&r); got != want {
				t.Errorf("%s %v: stored %q, given %q", name, o, got, want)
			}
		}
	}
}

// The order within a group follows from the order in which Go initialises the workloads' packages.
func TestTheHelpListsSysbenchsOptionsFirst(t *testing.T) {
	all := option.All()
	if slices.Index(all, option.Find("rand-type")) > slices.Index(all, option.Find("home")) {
		t.Error("--rand-type comes after --home")
	}
}

func TestThePlainLayoutIsTheDigestOfNoOptions(t *testing.T) {
	if got := workload.LayoutDigest(engine.Layout{}); got != result.PlainLayout {
		t.Errorf("got %s, want %s", got, result.PlainLayout)
	}
}
