package workload

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// ownership tells the workload's tables and sequences from those of the user's that have the same names.
// A name proves nothing: a table is the workload's only if it has exactly the workload's columns.
type ownership struct {
	own map[string]bool
	// strangers describes each of the others, by name.
	strangers map[string]string
}

// isTaken reports whether anything has that name.
func (o ownership) isTaken(name string) bool { return o.own[name] || o.strangers[name] != "" }

// formsOf returns the tables of a set, followed by their variants.
func formsOf(w Loadable, set int) []*db.Table {
	forms := slices.Clone(w.Tables(set, Spec{}))
	if varied, ok := w.(Varied); ok {
		forms = append(forms, varied.Variants(set)...)
	}
	return forms
}

// setNumber finds the number of a set in the name of one of its tables, as in sbtest2 or bmsql2_item.
var setNumber = regexp.MustCompile(`^[a-z]+(\d+)`)

// setsAmong returns the sets that may have a table among the names, in order.
func setsAmong(names map[string]bool) []int {
	sets := []int{1}
	for name := range names {
		match := setNumber.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		set, err := strconv.Atoi(match[1])
		if err == nil && set > 1 {
			sets = append(sets, set)
		}
	}
	slices.Sort(sets)
	return slices.Compact(sets)
}

// readOwnership decides whose each relation is that has one of the workload's names. The schema holds the given names.
func readOwnership(
	ctx context.Context, database *engine.Database, conn db.Conn, w Loadable, names map[string]bool,
) (ownership, error) {
	j := journalOf(w)
	groups := [][]*db.Table{{j.table, j.trialTable()}}
	for _, set := range setsAmong(names) {
		groups = append(groups, formsOf(w, set))
	}

	candidates := []string{j.table.Name} // Another shard may have made the journal since the names were read.
	for _, table := range slices.Concat(groups...) {
		if names[table.Name] {
			candidates = append(candidates, table.Name)
		}
		if names[table.Sequence] && database.Schema.HasSequences() {
			candidates = append(candidates, table.Sequence)
		}
	}
	slices.Sort(candidates)
	relations, err := database.Schema.Describe(ctx, conn, slices.Compact(candidates))
	if err != nil {
		return ownership{}, fmt.Errorf("read the tables' columns: %w", err)
	}

	o := ownership{own: map[string]bool{}, strangers: map[string]string{}}
	for _, forms := range groups {
		o.judgeTables(forms, relations)
		o.judgeSequences(forms, relations, o.own[j.table.Name])
	}
	return o, nil
}

// judgeTables takes a relation for the workload's if it matches any form of its name.
func (o ownership) judgeTables(forms []*db.Table, relations map[string]engine.Relation) {
	for _, form := range forms {
		relation, exists := relations[form.Name]
		if !exists || o.own[form.Name] {
			continue
		}
		difference := differenceFrom(form, relation)
		if difference == "" {
			o.own[form.Name] = true
			delete(o.strangers, form.Name)
		} else if o.strangers[form.Name] == "" {
			o.strangers[form.Name] = form.Name + " (" + difference + ")"
		}
	}
}

// judgeSequences goes by a sequence's table, since it has no columns of its own to tell. A load makes it before
// its table and a drop removes it after, so while there is a journal it may stand alone.
func (o ownership) judgeSequences(forms []*db.Table, relations map[string]engine.Relation, hasJournal bool) {
	hasTables := slices.ContainsFunc(forms, func(form *db.Table) bool { return o.own[form.Name] })
	for _, form := range forms {
		relation, exists := relations[form.Sequence]
		switch {
		case !exists:
		case relation.Kind != engine.SequenceKind:
			o.strangers[form.Sequence] = fmt.Sprintf("%s (a %s)", form.Sequence, relation.Kind)
		case relation.Owner != "" && !o.own[relation.Owner], o.strangers[form.Name] != "":
			o.strangers[form.Sequence] = form.Sequence + " (the sequence of another table)"
		case relation.Owner != "", hasJournal, hasTables && !form.OwnsSequence:
			o.own[form.Sequence] = true
		default:
			o.strangers[form.Sequence] = form.Sequence + " (a sequence that none of the workload's tables has)"
		}
	}
}

// differenceFrom says why a relation is not the table, or returns the empty string if it is.
// The order of the columns and their widths are free.
func differenceFrom(table *db.Table, relation engine.Relation) string {
	if relation.Kind != engine.TableKind {
		return "a " + string(relation.Kind)
	}

	var extra, lacking, differences []string
	for _, column := range relation.Columns {
		i := slices.IndexFunc(table.Columns, func(own db.Column) bool { return own.Name == column.Name })
		switch {
		case i < 0:
			extra = append(extra, strconv.Quote(column.Name))
		case !column.Holds(table.Columns[i].Type):
			differences = append(differences, fmt.Sprintf("its column %s has the type %q", column.Name, column.Type))
		}
	}
	for _, own := range table.Columns {
		hasName := func(column engine.RelationColumn) bool { return column.Name == own.Name }
		if !slices.ContainsFunc(relation.Columns, hasName) {
			lacking = append(lacking, own.Name)
		}
	}

	if len(extra) > 0 {
		differences = append(differences, "it has the "+columnsNamed(extra))
	}
	if len(lacking) > 0 {
		differences = append(differences, "it lacks the "+columnsNamed(lacking))
	}
	return strings.Join(differences, "; ")
}

func columnsNamed(names []string) string {
	if len(names) == 1 {
		return "column " + names[0]
	}
	return "columns " + abridge(names)
}
