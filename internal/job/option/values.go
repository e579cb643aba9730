package option

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// Values is the options that were given for a verb. It is plain data, and can be sent to another process as JSON.
type Values struct {
	Verb Verb `json:"verb"`
	// Given has the texts of each option by its name. Add has checked each, and put it in its usual spelling.
	Given map[string][]string `json:"given"`
}

// NewValues returns a set in which no option is given.
func NewValues(verb Verb) Values { return Values{Verb: verb, Given: map[string][]string{}} }

// Add gives an option a value: a further one if the option is a list, and otherwise its only one.
// Its error wraps a *ValueError.
func (v Values) Add(o *Option, text string) error {
	texts, err := o.split(text)
	if err != nil {
		return o.Refuse(text, err)
	}
	for i, written := range texts {
		texts[i], err = o.normalize(v.Verb, written)
		if err != nil {
			return o.Refuse(written, err)
		}
	}
	if o.List == Single {
		v.Given[o.Name] = texts
	} else {
		v.Given[o.Name] = append(v.Given[o.Name], texts...)
	}
	return nil
}

// Offer is Add for a lower layer, such as a props file. It leaves out an option that is given, or that the verb lacks.
// A drop-in verb has few flags, but the other tool's input may set any option.
func (v Values) Offer(o *Option, text string) error {
	if v.Has(o) || !v.Verb.Has(o.Verbs|DropIns) {
		return nil
	}
	return v.Add(o, text)
}

// Has reports whether an option was given.
func (v Values) Has(o *Option) bool {
	_, given := v.Given[o.Name]
	return given
}

// Texts returns the values that an option was given.
func (v Values) Texts(o *Option) []string { return v.Given[o.Name] }

// Remove takes an option's values away.
func (v Values) Remove(o *Option) { delete(v.Given, o.Name) }

// Options returns the options of the table that were given, in its order.
func (v Values) Options() []*Option {
	return slices.DeleteFunc(All(), func(o *Option) bool { return !v.Has(o) })
}

// FirstOf returns the first option that was given of some groups, or nil.
func (v Values) FirstOf(groups ...Group) *Option {
	for _, o := range v.Options() {
		if slices.Contains(groups, o.Group) {
			return o
		}
	}
	return nil
}

// Clone returns a copy that shares nothing.
func (v Values) Clone() Values {
	clone := NewValues(v.Verb)
	for name, texts := range v.Given {
		clone.Given[name] = slices.Clone(texts)
	}
	return clone
}

// Only returns a copy with the options that pass a test.
func (v Values) Only(keep func(*Option) bool) Values {
	clone := v.Clone()
	maps.DeleteFunc(clone.Given, func(name string, _ []string) bool {
		o := Find(name)
		return o == nil || !keep(o)
	})
	return clone
}

// ForResult returns a result's settings.options: the given options that are compared, and have no key of their own.
func (v Values) ForResult() map[string]string {
	var stored map[string]string
	for _, o := range v.Options() {
		if !o.IsCompared() || o.Stored != nil {
			continue
		}
		if stored == nil {
			stored = map[string]string{}
		}
		var texts []string
		for _, text := range v.Texts(o) {
			texts = append(texts, o.Public(text))
		}
		stored[o.Name] = strings.Join(texts, ",")
	}
	return stored
}

// Check is for values that come from another process. It refuses what Add would have.
func (v Values) Check() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(v.Given)) {
		o := Find(name)
		if o == nil {
			errs = append(errs, fmt.Errorf("this dbdyno has no option --%s", name))
			continue
		}
		for _, text := range v.Given[name] {
			if _, err := o.normalize(v.Verb, text); err != nil {
				errs = append(errs, o.Refuse(text, err))
			}
		}
	}
	return errors.Join(errs...)
}

// Argument returns the word of a command line that gives the option one value.
func (o *Option) Argument(text string) string {
	if o.List == Commas { // which would split the value again
		var field strings.Builder
		_ = csv.NewWriter(&field).WriteAll([][]string{{text}}) // a Builder never fails
		text = strings.TrimSuffix(field.String(), "\n")
	}
	return o.String() + "=" + text
}

func (o *Option) split(text string) ([]string, error) {
	if o.List != Commas {
		return []string{text}, nil
	}
	if text == "" {
		return nil, nil
	}
	return csv.NewReader(strings.NewReader(text)).Read()
}

// meansNone is true of a text with which an experiment's flag takes an option out of a plan.
func (o *Option) meansNone(verb Verb, text string) bool {
	isZero := text == "0" && o.InPlans.Has(ZeroIsNone)
	isEmpty := text == "" && o.InPlans.Has(EmptyIsNone)
	return verb.Has(Experiments) && (isZero || isEmpty)
}

func (o *Option) normalize(verb Verb, text string) (string, error) {
	if o.meansNone(verb, text) {
		return text, nil
	}
	text, err := o.syntax.normalize(text)
	choices := o.On(verb).Choices
	if err == nil && choices != nil && !slices.Contains(choices, text) {
		return "", errors.New("use " + Alternatives(choices))
	}
	return text, err
}

// ValueError is advice on a value that an option cannot have. A plan words the option and the value in its own way.
type ValueError struct {
	Option *Option
	Value  string
	Advice error
}

func (e *ValueError) Error() string { return e.Advice.Error() }
func (e *ValueError) Unwrap() error { return e.Advice }

var plainNumber = regexp.MustCompile(`^-?\d[\d.a-zµ]*$`)

// Refuse returns the error for a value, as in `--terminals 0: give a whole number from 1 to 1000000`.
func (o *Option) Refuse(value string, advice error) error {
	shown := o.Public(value)
	if !plainNumber.MatchString(shown) {
		shown = strconv.Quote(shown)
	}
	return spelling.Errorf("%v: %w", o.With(shown), &ValueError{Option: o, Value: value, Advice: advice})
}

// Of is the handle of an option whose values have the type T.
type Of[T any] struct {
	*Option
	valueType Type[T]
}

// Given reports whether the option was given.
func (o Of[T]) Given(values Values) bool { return values.Has(o.Option) }

// Get returns the value that was given, or else the verb's default, or else the zero T.
func (o Of[T]) Get(values Values) T {
	var none T
	return o.Or(values, none)
}

// Or is Get with a default that depends on other options.
func (o Of[T]) Or(values Values, otherwise T) T {
	texts := values.Texts(o.Option)
	if len(texts) > 0 && !o.meansNone(values.Verb, texts[len(texts)-1]) {
		return o.mustParse(texts[len(texts)-1])
	}
	if usual := o.On(values.Verb).Default; usual != "" {
		return o.mustParse(usual)
	}
	return otherwise
}

// All returns the values of a list.
func (o Of[T]) All(values Values) []T {
	var all []T
	for _, text := range values.Texts(o.Option) {
		all = append(all, o.mustParse(text))
	}
	return all
}

// Set gives the option a value, as Values.Add does with its text.
func (o Of[T]) Set(values Values, value T) error {
	if o.valueType.Format == nil {
		return values.Add(o.Option, fmt.Sprint(value))
	}
	return values.Add(o.Option, o.valueType.Format(value))
}

// mustParse is for a default, or for a text that Values.Add or Values.Check has passed.
func (o Of[T]) mustParse(text string) T {
	value, err := o.valueType.Parse(text)
	if err != nil {
		panic(fmt.Sprintf("%v has a value that was never checked: %v", o.Option, err))
	}
	return value
}
