package spelling

import (
	"fmt"
	"slices"
	"strings"
)

// Term is an option or a command that an error names. Errorf keeps it as data, so that a verb that stands in for
// another tool can name that tool's option or command in its place.
type Term interface {
	fmt.Stringer
	SpeltIn(Vocabulary) string
}

// Vocabulary is another tool's names. A method returns String() for a term that the tool lacks.
type Vocabulary interface {
	Flag(Flag) string
	Command(Command) string
}

// Flag is an option, with the value that the message gives it, if any.
type Flag struct{ Name, Value string }

func (f Flag) String() string { return strings.TrimSuffix("--"+f.Name+" "+f.Value, " ") }

// SpeltIn implements Term.
func (f Flag) SpeltIn(vocabulary Vocabulary) string { return vocabulary.Flag(f) }

// Command is one of dbdyno's verbs on a workload, as in `dbdyno load tpcc`. It has no backquotes of its own.
type Command struct{ Verb, Workload string }

func (c Command) String() string { return "dbdyno " + c.Verb + " " + c.Workload }

// SpeltIn implements Term.
func (c Command) SpeltIn(vocabulary Vocabulary) string { return vocabulary.Command(c) }

// termError is an error whose message can be written again in another vocabulary.
type termError struct {
	formatted error
	format    string
	args      []any
}

// Errorf is fmt.Errorf, and remembers the arguments that are terms.
func Errorf(format string, args ...any) error {
	return &termError{formatted: fmt.Errorf(format, args...), format: format, args: args}
}

func (e *termError) Error() string { return e.formatted.Error() }
func (e *termError) Unwrap() error { return e.formatted }

// Message returns an error's message, with the terms of all the errors that it wraps in another vocabulary.
func Message(err error, vocabulary Vocabulary) string {
	if withTerms, ok := err.(*termError); ok { //nolint:errorlint // this walks the tree itself
		args := slices.Clone(withTerms.args)
		for i, arg := range args {
			switch arg := arg.(type) {
			case Term:
				args[i] = arg.SpeltIn(vocabulary)
			case error:
				args[i] = Message(arg, vocabulary)
			}
		}
		return fmt.Sprintf(strings.ReplaceAll(withTerms.format, "%w", "%v"), args...)
	}
	message := err.Error()
	for _, cause := range causes(err) {
		message = strings.Replace(message, cause.Error(), Message(cause, vocabulary), 1)
	}
	return message
}

// Terms returns the options and commands that an error names, with those of the errors that it wraps.
func Terms(err error) []Term {
	var terms []Term
	if withTerms, ok := err.(*termError); ok { //nolint:errorlint // this walks the tree itself
		for _, arg := range withTerms.args {
			if term, ok := arg.(Term); ok {
				terms = append(terms, term)
			}
		}
	}
	for _, cause := range causes(err) {
		terms = append(terms, Terms(cause)...)
	}
	return terms
}

// causes returns the errors that err wraps directly.
func causes(err error) []error {
	switch wrapper := err.(type) { //nolint:errorlint // this walks the tree itself
	case interface{ Unwrap() []error }:
		return wrapper.Unwrap()
	case interface{ Unwrap() error }:
		if cause := wrapper.Unwrap(); cause != nil {
			return []error{cause}
		}
	}
	return nil
}
