package record

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// Hidden stands for a secret.
const Hidden = db.Stars

// PublicValue is a value without its password, or stars in its place.
func PublicValue(key, value string) string {
	switch kind, name, _ := strings.Cut(key, "."); {
	case value == "":
		return value
	case key == "db":
		public, err := db.PublicURL(value)
		if err != nil {
			return Hidden
		}
		return public
	case kind+"." == SetPrefix:
		return db.RedactSetting(name, value)
	case kind+"." == EnvPrefix:
		return db.RedactEnvironment(name, value)
	case db.LooksSecret(key, value):
		return Hidden
	default:
		return value
	}
}

// Fingerprint tells whether a hidden value has changed. It has 16 bits, so that it cannot confirm a guess.
func Fingerprint(value string) string { return fmt.Sprintf("%.2x", sha256.Sum256([]byte(value))) }

// hiddenValues is the values of a plan that are stored with stars, in a fixed order. A URL's password does not
// count, since it may change without changing the experiment.
func (p Plan) hiddenValues() (values []string) {
	add := func(key, value string) {
		public := PublicValue(key, value)
		if key != "db" && db.IsHidden(public) {
			values = append(values, value)
		}
		if key == "db" && strings.Contains(public, Hidden) {
			target, _ := db.ParseTarget(value) // whose error the point reports
			values = append(values, target.Key())
		}
	}
	for _, point := range append([]Point{{Values: p.Options}}, p.Variants...) {
		for _, key := range point.Values.Keys() {
			add(key, point.Values[key])
		}
	}
	for _, axis := range p.Vary {
		for _, value := range axis.Values {
			add(axis.Key, value)
		}
	}
	return values
}

// HasHidden reports whether a plan has values that are not stored, so that resuming takes its first command again.
func (p Plan) HasHidden() bool { return len(p.hiddenValues()) > 0 }

func (p Plan) fingerprint() string {
	if !p.HasHidden() {
		return ""
	}
	return Fingerprint(fmt.Sprintf("%q", p.hiddenValues()))
}

// HasHiddenValuesOf reports whether a plan, which looks like the stored one in public, also has its hidden values.
func (r *Record) HasHiddenValuesOf(p Plan) bool {
	if r.Fingerprint != "" {
		return r.Fingerprint == p.fingerprint()
	}
	// Without a fingerprint, a record has such values in full, or else stars and nothing to check them by.
	return slices.EqualFunc(r.Plan.hiddenValues(), p.hiddenValues(), func(stored, given string) bool {
		return stored == given || stored == Hidden
	})
}

// Matches reports whether a point of a plan is a stored one.
func (p Point) Matches(stored Point) bool {
	sameFiles := stored.Digest == p.Digest || (stored.Digest == p.FormerDigest && p.FormerDigest != "")
	return sameFiles && maps.EqualFunc(p.Values.Public(), stored.Values.Public(), func(a, b string) bool {
		return a == b || (db.IsHidden(a) && db.IsHidden(b))
	})
}

// Public is the record as it is stored.
func (r *Record) Public() *Record {
	public := *r
	public.Plan, public.Points = r.Plan.Public(), r.publicPoints()
	public.Syntax, public.Fingerprint = currentSyntax, r.Plan.fingerprint()
	return &public
}

// publicPoints hides the points' values. Those of a key are numbered, so that points which differ in one stay apart.
func (r *Record) publicPoints() []Point {
	numbers := map[string]map[string]int{}
	points := slices.Clone(r.Points)
	for i, point := range points {
		points[i].Values = Values{}
		for key, value := range point.Values {
			public := PublicValue(key, value)
			if r.Tuning.lists(key, value) { // a tuning goes on from its points, and its space is stored anyway
				public = value
			}
			if public == Hidden && value != Hidden {
				if numbers[key] == nil {
					numbers[key] = map[string]int{}
				}
				if numbers[key][value] == 0 {
					numbers[key][value] = len(numbers[key]) + 1
				}
				if number := numbers[key][value]; number > 1 {
					public = db.NumberedStars(number)
				}
			}
			points[i].Values[key] = public
		}
	}
	return points
}

func (t *Tuning) lists(key, value string) bool {
	return t != nil && slices.ContainsFunc(t.Space.Dimensions, func(d search.Dimension) bool {
		return d.Key == key && slices.Contains(d.Values, value)
	})
}

// HideSpace puts numbered stars in place of the values of the space that are not known to be harmless. The search, the
// names of its points and the record then have only those, and Tuning.Secrets has the values for the server.
func (t *Tuning) HideSpace() {
	t.Secrets = map[string]Values{}
	for _, d := range t.Space.Dimensions {
		hidden := Values{}
		for i, value := range d.Values {
			if PublicValue(d.Key, value) != value {
				d.Values[i] = db.NumberedStars(len(hidden) + 1)
				hidden[d.Values[i]] = value
			}
		}
		t.Secrets[d.Key] = hidden
	}
}

// Reveal returns the values with the secrets in place of their stars.
func (t *Tuning) Reveal(values Values) Values {
	revealed := values.With(nil)
	for key, value := range values {
		if secret, known := t.Secrets[key][value]; known {
			revealed[key] = secret
		}
	}
	return revealed
}
