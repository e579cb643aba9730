package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/db"
)

// followURL gives --statements and --isolation the values that the database's URL asks for, unless the user gave those
// flags. They then count as typed, so that client machines get them too.
func (a *app) followURL(flags *pflag.FlagSet, typed given, target db.Target) error {
	if note := target.DroppedNote(); note != "" && (typed["db"] != nil || typed["props"] == nil) {
		a.console.Printf("note: database URL: %s", note) // a props file has its own remarks
	}
	asked := map[string]string{}
	if target.Statements == db.AsText {
		asked["statements"] = string(db.AsText)
	}
	if target.SetsIsolation(a.Getenv) {
		asked["isolation"] = string(db.ServerDefault) // which is the level that a new session has
	}
	var errs []error
	for name, value := range asked {
		if flags.Lookup(name) != nil && !flags.Changed(name) {
			errs = append(errs, flags.Set(name, value))
			typed[name] = []string{value}
		}
	}
	return errors.Join(errs...)
}

// errorCodes is the value of --retry-errors.
type errorCodes struct{ codes *[]string }

var errorCode = regexp.MustCompile(`^(all|[0-9A-Z][0-9A-Z-]{0,15})$`)

func (e errorCodes) String() string { return strings.Join(*e.codes, ",") }
func (errorCodes) Type() string     { return "CODES" }

func (e errorCodes) Set(text string) error {
	codes := strings.Split(text, ",")
	for _, code := range codes {
		if !errorCode.MatchString(code) {
			return errors.New("give all, or the server's error codes with commas, as in 1317,1047 or 57014")
		}
	}
	*e.codes = codes
	return nil
}

// retryErrorsFlag is what sysbench's --mysql-ignore-errors is to dbdyno's own verbs.
func retryErrorsFlag(flags *pflag.FlagSet, codes *[]string) {
	flags.Var(errorCodes{codes}, "retry-errors", "retry after these errors too, or after all")
}
