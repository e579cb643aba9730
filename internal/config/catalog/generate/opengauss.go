package main

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// released is the switches of a released single-node build that decide which settings it has.
var released = []string{"PGXC", "HAVE_SYSLOG", "USE_SSL", "USE_PREFETCH", "ENABLE_MOT", "ENABLE_BBOX", "USE_SPQ", "ENABLE_HTAP", "TRACE_SORT",
	"HAVE_INT64_TIMESTAMP", "__USE_NUMA", "USE_TASSL", "HAVE_FDATASYNC", "OPEN_SYNC_FLAG", "OPEN_DATASYNC_FLAG"}

var (
	settingsFile  = regexp.MustCompile(`/utils/misc/(guc/)?guc\w*\.cpp$|/xlog(desc)?\.cpp$`)
	textOrComment = regexp.MustCompile(`(?s)"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|/\*.*?\*/|//[^\n]*`)
	directive     = regexp.MustCompile(`^\s*#\s*(\w+)\s*(\w*)`)
	definition    = regexp.MustCompile(`(?m)^\s*(?:#\s*define\s+(\w+)[ \t]+(.+)|(?:static )?const \w+ (\w+) = ([^;\n]+);)`)
	table         = regexp.MustCompile(`(?s)struct config_(bool|int|int64|real|string|enum) \w*ConfigureNames\w*\[\]\s*=\s*\{(.*?)\}\s*;`)
	enumeration   = regexp.MustCompile(`(?s)struct config_enum_entry (\w+)\[\]\s*=\s*\{(.*?)\}\s*;`)
	spellsSwitch  = regexp.MustCompile(`(?s)^"(true|yes|1|false|no|0)",.*\btrue$`) // a hidden word for on or off
	word          = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	castOrSuffix  = regexp.MustCompile(`\((?:int|int64|double|Size)\)|INT64CONST|(\d)[uUlL]+\b`)
)

// gaussSource is a tree of openGauss's source.
type gaussSource struct {
	macros  map[string]string
	choices map[string][]string // the entries of each enumeration
}

// readOpenGauss reads the tables of settings in a source tree, whose directory is named after its version.
func readOpenGauss(directory string) (*catalog.Catalog, error) {
	version, err := installed.ParseVersion(filepath.Base(directory))
	if err != nil {
		return nil, fmt.Errorf("name %s after its version: %w", directory, err)
	}
	var code, headers strings.Builder
	err = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
		into := &headers
		if settingsFile.MatchString(path) {
			into = &code
		} else if err != nil || filepath.Ext(path) != ".h" || !strings.Contains(path, "/src/include/") {
			return err
		}
		text, err := os.ReadFile(path)
		into.WriteString(preprocess(string(text)))
		return err
	})
	source := gaussSource{macros: map[string]string{}, choices: map[string][]string{}}
	for _, match := range definition.FindAllStringSubmatch(headers.String()+code.String()+"#define INT_MAX 2147483647\n#define BLCKSZ 8192\n#define XLOG_BLCKSZ 8192\n", -1) {
		source.macros[match[1]+match[3]] = match[2] + match[4]
	}
	for _, match := range enumeration.FindAllStringSubmatch(code.String(), -1) {
		source.choices[match[1]] = split(match[2])
	}
	c := &catalog.Catalog{Engine: db.OpenGauss, Version: version, Settings: map[string]catalog.Setting{}}
	for _, match := range table.FindAllStringSubmatch(code.String(), -1) {
		for _, entry := range split(match[2]) {
			if s := source.setting(match[1], split(entry)); s.Name != "" {
				c.Settings[s.Name] = s
			}
		}
	}
	return c, err
}

// preprocess drops comments, and the lines that a released build leaves out.
func preprocess(text string) string {
	text = textOrComment.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '/' {
			return ""
		}
		return found
	})
	var kept strings.Builder
	var open []bool
	for line := range strings.Lines(text) {
		switch match := append(directive.FindStringSubmatch(line), "", "", ""); match[1] {
		case "ifdef", "ifndef":
			open = append(open, slices.Contains(released, match[2]) == (match[1] == "ifdef"))
		case "if":
			open = append(open, strings.Contains(line, "!defined") || strings.Contains(line, "SIZEOF_"))
		case "else", "elif":
			open[len(open)-1] = !open[len(open)-1]
		case "endif":
			open = open[:len(open)-1]
		default:
			if !slices.Contains(open, false) {
				kept.WriteString(line)
			}
		}
	}
	return kept.String() + "\n"
}

// split cuts an initializer at its own commas, and takes the braces off each part.
func split(text string) (parts []string) {
	var depth, start int
	var quoted bool
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || (text[i] == ',' && depth == 0 && !quoted):
			part := strings.TrimSpace(text[start:i])
			if start = i + 1; strings.HasPrefix(part, "{") {
				part = part[1 : len(part)-1]
			}
			parts = append(parts, part)
		case text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte("{(", text[i]) >= 0:
			depth++
		case !quoted && strings.IndexByte("})", text[i]) >= 0:
			depth--
		}
	}
	return parts
}

var gaussUnits = map[string]string{"KB": "kB", "BLOCKS": "8kB", "XBLOCKS": "8kB", "MS": "ms", "S": "s", "MIN": "min", "HOUR": "h", "DAY": "d"}

// setting reads the fields of an entry: what all settings have, the variable, its default, and its range or choices.
func (g gaussSource) setting(kind string, fields []string) (s catalog.Setting) {
	if !strings.HasPrefix(strings.TrimSpace(fields[0]), `"`) || strings.Contains(fields[0], "NODE_DISTRIBUTE") {
		return s
	}
	head := split(fields[0])
	s = catalog.Setting{Name: strings.ToLower(strings.Trim(head[0], `"`)), Kind: catalog.Text, Shown: true, Fixed: head[1] == "PGC_INTERNAL"}
	switch kind {
	case "bool":
		s.Kind, s.Default = catalog.Bool, map[string]string{"true": catalog.On, "false": catalog.Off}[fields[2]]
	case "enum":
		s.Kind = catalog.Enum
		for _, entry := range g.choices[fields[3]] {
			if choice := append(split(entry), ""); strings.HasPrefix(choice[0], `"`) && !spellsSwitch.MatchString(entry) {
				if s.Choices = append(s.Choices, strings.Trim(choice[0], `"`)); choice[1] == fields[2] && s.Default == "" {
					s.Default = s.Choices[len(s.Choices)-1]
				}
			}
		}
	case "int", "int64", "real":
		if s.Kind = catalog.Integer; kind == "real" {
			s.Kind = catalog.Real
		}
		if _, flag, found := strings.Cut(fields[0], "GUC_UNIT_"); found {
			s.Unit = gaussUnits[word.FindString(flag)]
		}
		if usual := g.number(fields[2]); !math.IsNaN(usual) {
			s.Default = catalog.FormatNumber(usual)
		}
		if least, most := g.number(fields[3]), g.number(fields[4]); least < most {
			s.Min, s.Max = least, most
		}
	}
	return s
}

// number is NaN unless the expression is plain arithmetic, which C and Go write alike.
func (g gaussSource) number(expression string) float64 {
	for range 5 {
		expression = word.ReplaceAllStringFunc(castOrSuffix.ReplaceAllString(expression, "$1"), func(name string) string {
			if value, defined := g.macros[name]; defined {
				return "(" + value + ")"
			}
			return name
		})
	}
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	if err != nil || result.Value == nil || constant.ToFloat(result.Value).Kind() != constant.Float {
		return math.NaN()
	}
	number, _ := constant.Float64Val(constant.ToFloat(result.Value))
	return number
}
