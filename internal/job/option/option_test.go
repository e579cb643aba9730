package option_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	_ "github.com/dbdyno/dbdyno/internal/cli" // which imports every package that defines options
	"github.com/dbdyno/dbdyno/internal/db"
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
	"github.com/dbdyno/dbdyno/internal/job/option"
	_ "github.com/dbdyno/dbdyno/internal/workload/all" // registers the workloads
)

func TestEveryEntryIsWhole(t *testing.T) {
	for _, o := range option.All() {
		if o.Help == "" || o.Group == 0 || o.Verbs == 0 || o.Effect == 0 {
			t.Errorf("%v lacks its help, its group, its verbs or its effect", o)
		}
		if o.Common&^o.Verbs != 0 {
			t.Errorf("%v is common on a verb that does not take it", o)
		}
		for _, name := range o.Displaces {
			if option.Find(name) == nil {
				t.Errorf("%v displaces %s, which is no option", o, name)
			}
		}
	}
}

func TestEveryDefaultIsAValueOfItsOption(t *testing.T) {
	for verb := option.Bench; verb <= option.ConfigLint; verb <<= 1 {
		for _, o := range option.For(verb) {
			text := o.On(verb).Default
			if text == "" {
				continue
			}
			if err := option.NewValues(verb).Add(o, text); err != nil {
				t.Errorf("on %v: %v", verb, err)
			}
		}
	}
}

func mustAdd(t *testing.T, values option.Values, o *option.Option, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err := values.Add(o, text); err != nil {
			t.Fatal(err)
		}
	}
}

func TestValuesGetTheirUsualSpelling(t *testing.T) {
	for _, test := range []struct {
		option      *option.Option
		given, want []string
	}{
		{option.Terminals.Option, []string{"3", "016"}, []string{"16"}},
		{option.Duration.Option, []string{"90s"}, []string{"1m30s"}},
		{option.Isolation.Option, []string{"Repeatable_Read"}, []string{"repeatable-read"}},
		{option.Replace.Option, []string{"T"}, []string{"true"}},
		{option.Tablespace.Option, []string{`a,"b,c"`, "d"}, []string{"a", "b,c", "d"}},
		{option.Set.Option, []string{"a=1,2", "b"}, []string{"a=1,2", "b"}},
	} {
		values := option.NewValues(option.Bench)
		mustAdd(t, values, test.option, test.given...)
		if got := values.Texts(test.option); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%v %q gives %q", test.option, test.given, got)
		}
	}
}

func TestNumbersAreDecimal(t *testing.T) {
	for _, text := range []string{"0x10", "0b1", "1_0", "Inf", "NaN", "0x1p4", "", "e", " 1"} {
		for _, o := range []*option.Option{option.Terminals.Option, option.Seed.Option, option.Rate.Option} {
			if option.NewValues(option.Run).Add(o, text) == nil {
				t.Errorf("%v takes %q", o, text)
			}
		}
	}
}

func TestAnErrorNamesItsOptionAsData(t *testing.T) {
	err := option.NewValues(option.Check).Add(option.CheckDepth.Option, "none")
	wrong, isWrong := errors.AsType[*option.ValueError](err)
	if !isWrong || wrong.Option != option.CheckDepth.Option || err.Error() != `--check "none": use quick or full` {
		t.Fatal(err)
	}
	if terms := spelling.Terms(err); len(terms) != 1 || terms[0] != option.CheckDepth.With(`"none"`) {
		t.Errorf("its terms are %v", terms)
	}
}

func TestADefaultGoesByTheVerb(t *testing.T) {
	if mode := option.Mode.Get(option.NewValues(option.Run)); mode != db.Pipelined {
		t.Errorf("run is %s", mode)
	}
	if mode := option.Mode.Get(option.NewValues(option.Sysbench)); mode != db.Serial {
		t.Errorf("sysbench is %s", mode)
	}
	if window := option.Duration.Or(option.NewValues(option.Run), time.Hour); window != time.Hour {
		t.Errorf("a default that depends on other options is %v", window)
	}
}

func TestALowerLayerOnlyFillsGaps(t *testing.T) {
	values := option.NewValues(option.Load)
	mustAdd(t, values, option.Workers.Option, "2")
	err := errors.Join(
		values.Offer(option.Workers.Option, "9"),
		values.Offer(option.Partitions.Option, "4"),
		values.Offer(option.Warmup.Option, "1s"))
	want := map[string][]string{"workers": {"2"}, "partitions": {"4"}}
	if err != nil || !reflect.DeepEqual(values.Given, want) {
		t.Error(values.Given, err)
	}
}

func TestValuesFromAnotherProcessAreChecked(t *testing.T) {
	var values option.Values
	text := `{"verb": 4, "given": {"terminals": ["0"], "later": ["1"], "mode": ["serial"]}}`
	if err := json.Unmarshal([]byte(text), &values); err != nil {
		t.Fatal(err)
	}
	err := values.Check()
	if err == nil || strings.Count(err.Error(), "\n") != 1 {
		t.Fatal(err)
	}
	for _, want := range []string{"no option --later", "--terminals 0"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestAnArgumentReadsBackAsOneValue(t *testing.T) {
	const name = `a,"b"`
	_, text, _ := strings.Cut(option.Tablespace.Argument(name), "=")
	values := option.NewValues(option.Load)
	mustAdd(t, values, option.Tablespace.Option, text)
	if got := option.Tablespace.All(values); len(got) != 1 || got[0] != name {
		t.Errorf("%q reads back as %q", text, got)
	}
}
