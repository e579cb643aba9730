package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// longestName bounds the work of a comparison. Nothing longer is a misspelt name.
	longestName = 100
	// fewChoices is as many names as a hint lists.
	fewChoices = 6
	// shortestPart is the least of a name that is taken for its start or its end.
	shortestPart = 4
)

// Hint continues a message about an unknown name. It is "; the nearest is X" if a known name is close,
// "; the choices are A, B and C" if there are few, and otherwise empty.
func Hint(name string, known []string) string { return hint(name, known, "") }

// FlagHint is Hint for flags. It takes their names without hyphens, and words them with two.
func FlagHint(name string, known []string) string { return hint(name, known, "--") }

func hint(name string, known []string, prefix string) string {
	near := Closest(name, known)
	if near == "" {
		near = completion(name, known)
	}
	last := len(known) - 1
	switch {
	case near != "":
		return "; the nearest is " + prefix + near
	case len(known) > 1 && len(known) <= fewChoices:
		return "; the choices are " + prefix + strings.Join(known[:last], ", "+prefix) + " and " + prefix + known[last]
	default:
		return ""
	}
}

// Closest returns the known name of which name is a likely misspelling, or empty if there is none.
// It allows one slip, and one more for every eight letters, up to three. Letter case, and _ for -, are no slips.
func Closest(name string, known []string) string {
	if len(name) > longestName {
		return ""
	}
	name = fold(name)
	allowed := min(1+len(name)/8, 3)
	if len(name) < 3 {
		allowed = 0
	}
	closest := ""
	fewest := allowed + 1
	for _, candidate := range known {
		if max(len(candidate)-len(name), len(name)-len(candidate)) >= fewest {
			continue
		}
		if count := slips(name, fold(candidate)); count < fewest {
			closest, fewest = candidate, count
		}
	}
	return closest
}

func fold(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// slips returns the edit distance, but two letters that have changed places count once.
func slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(sortedLetters(a), sortedLetters(b)) {
		return 1
	}
	return distance
}

func sortedLetters(name string) []rune {
	letters := []rune(name)
	slices.Sort(letters)
	return letters
}

// completion returns the only known name that begins or ends with part, or empty.
func completion(part string, known []string) string {
	if len(part) < shortestPart || len(part) > longestName {
		return ""
	}
	part = fold(part)
	var found []string
	for _, candidate := range known {
		if strings.HasPrefix(fold(candidate), part) || strings.HasSuffix(fold(candidate), "-"+part) {
			found = append(found, candidate)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}
