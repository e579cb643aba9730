package main

import (
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"regexp"
	"slices"
	"strings"
)

var (
	literalOrComment = regexp.MustCompile(`(?s)"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|/\*.*?\*/|//[^\n]*`)
	// directive captures the word after #, and the next one.
	directive = regexp.MustCompile(`^\s*#\s*(\w+)\s*(\w*)`)
	// definition captures the name and the value of a macro, or else of a constant.
	definition = regexp.MustCompile(
		`(?m)^\s*(?:#\s*define\s+(\w+)[ \t]+(.+)|(?:static )?const \w+ (\w+) = ([^;\n]+);)`)
	identifier   = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	castOrSuffix = regexp.MustCompile(`\((?:int|int64|double|Size)\)|INT64CONST|(\d)[uUlL]+\b`)
)

// preprocess drops the comments from C source, and the lines that a build with some macros defined leaves out.
func preprocess(source string, defined []string) string {
	source = literalOrComment.ReplaceAllStringFunc(source, func(found string) string {
		if found[0] == '/' {
			return ""
		}
		return found
	})

	var kept strings.Builder
	var conditions []bool // of the open #if blocks
	for line := range strings.Lines(source) {
		keyword, macro := parseDirective(line)
		innermost := len(conditions) - 1
		switch keyword {
		case "ifdef":
			conditions = append(conditions, slices.Contains(defined, macro))
		case "ifndef":
			conditions = append(conditions, !slices.Contains(defined, macro))
		case "if":
			conditions = append(conditions, strings.Contains(line, "!defined") || strings.Contains(line, "SIZEOF_"))
		case "else", "elif":
			conditions[innermost] = !conditions[innermost]
		case "endif":
			conditions = conditions[:innermost]
		default:
			if !slices.Contains(conditions, false) {
				kept.WriteString(line)
			}
		}
	}
	return kept.String() + "\n"
}

// parseDirective returns empty words for a line that is no directive.
func parseDirective(line string) (keyword, macro string) {
	match := directive.FindStringSubmatch(line)
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}

// splitInitializer cuts an initializer at its own commas, and takes the braces off each part.
func splitInitializer(text string) []string {
	var parts []string
	var depth, start int
	var inString bool
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || (text[i] == ',' && depth == 0 && !inString):
			parts = append(parts, withoutBraces(strings.TrimSpace(text[start:i])))
			start = i + 1
		case text[i] == '\\':
			i++
		case text[i] == '"':
			inString = !inString
		case !inString && (text[i] == '{' || text[i] == '('):
			depth++
		case !inString && (text[i] == '}' || text[i] == ')'):
			depth--
		}
	}
	return parts
}

func withoutBraces(part string) string {
	if strings.HasPrefix(part, "{") {
		return part[1 : len(part)-1]
	}
	return part
}

// macros holds the values of C macros and constants, by name.
type macros map[string]string

func readMacros(source string) macros {
	values := macros{}
	for _, match := range definition.FindAllStringSubmatch(source, -1) {
		values[match[1]+match[3]] = match[2] + match[4]
	}
	return values
}

// evaluate returns NaN unless the expression is plain arithmetic, which C and Go write alike.
func (m macros) evaluate(expression string) float64 {
	const maxNesting = 5
	for range maxNesting {
		expression = castOrSuffix.ReplaceAllString(expression, "$1")
		expression = identifier.ReplaceAllStringFunc(expression, m.expand)
	}

	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	if err != nil || result.Value == nil {
		return math.NaN()
	}
	value := constant.ToFloat(result.Value)
	if value.Kind() != constant.Float {
		return math.NaN()
	}
	number, _ := constant.Float64Val(value)
	return number
}

func (m macros) expand(name string) string {
	if value, defined := m[name]; defined {
		return "(" + value + ")"
	}
	return name
}
