package db

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Language is a language of stored routines.
type Language string

// The languages.
const (
	PLpgSQL       Language = "plpgsql"
	MySQLRoutines Language = "mysql"
)

// Calling says how an engine runs a whole transaction as one call of a stored routine.
// It is zero for an engine that cannot.
type Calling struct {
	Language Language
	// Verb goes before the routine's name.
	Verb string
	// Autocommit is true if the server commits when the routine returns. Otherwise the routine commits.
	Autocommit bool
	// ProvesRollback reports whether the server's refusal of a call shows that nothing was committed, given the text of
	// the row that came ahead of it, if any did.
	ProvesRollback func(refusal error, row []byte) bool
}

// Routine is a stored function or procedure that does a whole transaction. Its answer is one text, with | between the
// values and - for NULL. A server sends and describes that more cheaply than a column for each value.
type Routine struct {
	Name string
	// Definition is the statement that makes it. It has the Label in it.
	Definition string
	// Label begins with RoutineMark, and differs from version to version.
	Label string
	// Parameters counts its arguments.
	Parameters int
	// Fields are the kinds of the answer's first values. Any number of groups of the kinds in Repeated follow them.
	// Without such groups, the last value may have | in it.
	Fields, Repeated []Kind
}

const (
	// RoutineMark tells dbdyno's routines from those of a user.
	RoutineMark = "Made by dbdyno, which replaces and drops this routine."
	// IntendedRollback begins the error of a routine that can only roll back by raising one. The answer follows it.
	IntendedRollback = "rolled back as intended: "
)

// NewCallCatalog returns a catalog for transactions that are one call each.
func NewCallCatalog(calling Calling) *Catalog {
	c := &Catalog{Controls: Controls{Autocommit: calling.Autocommit}, calling: calling}
	if !calling.Autocommit { // A routine that is interrupted leaves its transaction open.
		c.rollback = c.add("rollback", "ROLLBACK", RoleControl, nil)
	}
	return c
}

// Call adds the call of a routine, to a catalog of NewCallCatalog. The role is RoleRead or RoleWrite.
func (c *Catalog) Call(routine *Routine, role Role) *Statement {
	sql := c.calling.Verb + " " + routine.Name + "(" + Repeat("?", ", ", routine.Parameters) + ")"
	statement := c.add("call "+routine.Name, sql, role, []Kind{KindText})
	statement.Routine = routine
	return statement
}

// Routines returns the routines that the catalog's statements call.
func (c *Catalog) Routines() []*Routine {
	var routines []*Routine
	for _, statement := range c.Statements {
		if statement.Routine != nil {
			routines = append(routines, statement.Routine)
		}
	}
	return routines
}

// Call runs a whole transaction in one round trip, and returns the values of the routine's answer.
// They are valid until the next transaction begins. After a failure the caller must Abort.
func (s *Session) Call(statement *Statement, args ...Value) ([]Value, error) {
	s.reset()
	s.Do(statement, args...)
	s.send()

	answer, err := s.answerOfCall()
	if err != nil {
		return nil, err
	}
	start := len(s.batch.cells)
	s.batch.cells, err = statement.Routine.appendValues(s.batch.cells, answer)
	if err == nil {
		return s.batch.cells[start:], nil
	}

	s.err = &StatementError{Statement: statement.Name, Cause: err}
	if s.wrote {
		s.err = &CommitError{Cause: s.err}
	}
	return nil, s.err
}

// answerOfCall returns the text that a call has answered with, whether in a row or in an intended error.
func (s *Session) answerOfCall() ([]byte, error) {
	if s.err == nil {
		return s.rowOfCall(), nil
	}

	refusal, refused := errors.AsType[*ServerError](s.err)
	if !refused || IsLost(s.err) {
		return nil, s.err
	}
	answer, isIntended := strings.CutPrefix(refusal.Message, IntendedRollback)
	if !isIntended {
		return nil, s.err
	}
	s.err = nil
	return []byte(answer), nil
}

// rowOfCall returns the text of the last row that a call has returned, or nil.
func (s *Session) rowOfCall() []byte {
	if len(s.batch.cells) == 0 {
		return nil
	}
	return s.batch.cells[len(s.batch.cells)-1].Bytes
}

// appendValues reads an answer. Its texts refer to the answer.
func (r *Routine) appendValues(values []Value, answer []byte) ([]Value, error) {
	rest := answer
	more := len(answer) > 0
	for kinds := r.Fields; len(kinds) > 0; kinds = r.Repeated {
		for i, kind := range kinds {
			if !more {
				return values, fmt.Errorf("the answer %q lacks values", answer)
			}
			field := rest
			more = false
			if takesRest := i == len(kinds)-1 && len(r.Repeated) == 0; !takesRest {
				field, rest, more = cutField(rest)
			}

			value, err := parseField(kind, field)
			if err != nil {
				return values, err
			}
			values = append(values, value)
		}
		if !more {
			break
		}
	}
	return values, nil
}

func cutField(text []byte) (field, rest []byte, more bool) {
	end := bytes.IndexByte(text, '|')
	if end < 0 {
		return text, nil, false
	}
	return slices.Clip(text[:end]), text[end+1:], true
}

func parseField(kind Kind, field []byte) (Value, error) {
	if len(field) == 1 && field[0] == '-' {
		return Value{}, nil
	}
	return Parse(kind, field)
}
