package flagtype

import (
	"regexp"
	"strconv"

	"github.com/spf13/pflag"
)

var (
	wholeDecimal = regexp.MustCompile(`^([-+]?)0*(\d+)$`)
	decimal      = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// ParseDecimal is strconv.ParseFloat without Go's other spellings, such as 0x1p4 and Inf.
func ParseDecimal(text string) (float64, error) {
	if !decimal.MatchString(text) {
		return 0, &strconv.NumError{Func: "ParseFloat", Num: text, Err: strconv.ErrSyntax}
	}
	return strconv.ParseFloat(text, 64)
}

// Decimal makes pflag's own flags for numbers decimal. They would read 016 as 14, and 0x10 as 16.
func Decimal(flags *pflag.FlagSet) {
	flags.VisitAll(DecimalFlag)
}

// DecimalFlag does so for one.
func DecimalFlag(flag *pflag.Flag) {
	switch flag.Value.Type() {
	case "int", "int32", "int64", "uint", "uint32", "uint64":
		flag.Value = wholeValue{flag.Value}
	case "float64":
		flag.Value = fractionValue{flag.Value}
	}
}

type wholeValue struct{ pflag.Value }

func (v wholeValue) Set(text string) error {
	match := wholeDecimal.FindStringSubmatch(text)
	if match == nil {
		return &strconv.NumError{Func: "ParseInt", Num: text, Err: strconv.ErrSyntax}
	}
	return v.Value.Set(match[1] + match[2])
}

type fractionValue struct{ pflag.Value }

func (v fractionValue) Set(text string) error {
	if _, err := ParseDecimal(text); err != nil {
		return err
	}
	return v.Value.Set(text)
}
