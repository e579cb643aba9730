package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
)

// mysqlReals look like integers in all that MySQL lists.
var mysqlReals = []string{
	"long_query_time", "innodb_max_dirty_pages_pct", "innodb_max_dirty_pages_pct_lwm",
	"innodb_segment_reserve_factor", "secondary_engine_cost_threshold",
}

// correctOption mends what MySQL and MariaDB tell wrongly of a setting, or do not tell.
func correctOption(ctx context.Context, program installed.Program, setting catalog.Setting) catalog.Setting {
	isMySQL := program.Engine == mysql.Scheme
	setting.Fixed = !setting.Listed

	// MySQL shows the choices of no variable, and MariaDB those of every variable.
	mayHideChoices := setting.Kind == catalog.Text && setting.Listed && setting.Shown == isMySQL
	if mayHideChoices {
		setting.Choices = probeChoices(ctx, program, setting)
		if setting.Choices != nil {
			setting.Kind = catalog.Enum
		}
	}

	if isMySQL && slices.Contains(mysqlReals, setting.Name) {
		setting.Kind = catalog.Real
	}
	if isMySQL && setting.Kind == catalog.Real { // MySQL shows the bounds of a real by their bits
		setting.Min = 0
		setting.Max = 0
	}
	return setting
}

// choiceLikeDefault matches the defaults that look like one of several choices.
var choiceLikeDefault = regexp.MustCompile(`^([A-Z][A-Z_-]+|fsync|none|crc32|all|stable|minimal|nulls_\w+)$`)

// probeChoices finds the choices that a server does not show: it takes their numbers, and its help shows their names.
func probeChoices(ctx context.Context, program installed.Program, setting catalog.Setting) []string {
	if !choiceLikeDefault.MatchString(setting.Default) {
		return nil
	}
	option := strings.ReplaceAll(setting.Name, "_", "-")
	shownValue := regexp.MustCompile(`(?m)^` + option + ` +(\S*)$`)

	var choices []string
	for {
		number := strconv.Itoa(len(choices))
		help, _ := program.Ask(ctx, fmt.Sprintf("--%s=%s", option, number), "--verbose", "--help")
		match := shownValue.FindStringSubmatch(help)
		if match == nil { // the number is past the last choice
			break
		}
		value := match[1]
		if value == "" || value == number || strings.Contains(value, ",") { // the setting is a text or a set
			return nil
		}
		if slices.Contains(choices, value) {
			break
		}
		choices = append(choices, value)
	}

	if len(choices) < 2 {
		return nil
	}
	return choices
}

var (
	optionLikeString     = regexp.MustCompile(`[a-z]+(-[a-z0-9]+)+\x00`)
	ignoredOptionWarning = regexp.MustCompile(`'([\w-]+)' (was removed|is MySQL)`)
)

// addIgnoredOptions finds the options that MariaDB does not list, but takes with a warning. It tries every string in
// the program that looks like one, and the options of MySQL 5.7.
func addIgnoredOptions(ctx context.Context, program installed.Program, known *catalog.Catalog) error {
	binary, err := os.ReadFile(program.Path)
	if err != nil {
		return err
	}
	candidates := optionLikeString.FindAllString(string(binary), -1)
	candidates = append(candidates, catalog.Nearest(mysql.Scheme, installed.Version{Major: 5, Minor: 7}).Names()...)

	names := known.Names()
	args := []string{"--no-defaults", "--verbose", "--help"}
	for _, candidate := range candidates {
		name := strings.ReplaceAll(strings.TrimSuffix(candidate, "\x00"), "-", "_")
		resolved := known.Resolve(name).Name
		abbreviates := func(other string) bool {
			return known.Settings[other].Listed && strings.HasPrefix(other, resolved)
		}
		if !slices.ContainsFunc(names, abbreviates) {
			args = append(args, "--loose-"+name+"=1")
		}
	}

	output, _ := exec.CommandContext(ctx, program.Path, args...).CombinedOutput() // it warns before it fails
	for _, match := range ignoredOptionWarning.FindAllStringSubmatch(string(output), -1) {
		name := strings.ReplaceAll(match[1], "-", "_")
		wasShown := known.Settings[name].Shown
		known.Settings[name] = catalog.Setting{Name: name, Kind: catalog.Text, Ignored: true, Shown: wasShown}
	}
	return nil
}
