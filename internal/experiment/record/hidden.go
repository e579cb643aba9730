package record

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Hidden stands for a secret.
const Hidden = db.Stars

// PublicValue returns a value without its password, or stars in its place.
func PublicValue(key, value string) string {
	o := OptionOf(key)
	switch {
	case value == "":
		return value
	case o != nil && o.List == option.Assignments:
		return publicAssignedValue(o, key, value)
	case o != nil && o.Redact != nil:
		return o.Public(value)
	case db.LooksSecret(key, value):
		return Hidden
	default:
		return value
	}
}

// publicAssignedValue redacts the value of a key such as set.NAME, whose option redacts NAME=VALUE.
func publicAssignedValue(o *option.Option, key, value string) string {
	_, name, _ := strings.Cut(key, ".")
	public, keptName := strings.CutPrefix(o.Public(name+"="+value), name+"=")
	if !keptName {
		return Hidden
	}
	return public
}

// Fingerprint tells whether a hidden value has changed. It has 16 bits, so that it cannot confirm a guess.
func Fingerprint(value string) string { return fmt.Sprintf("%.2x", sha256.Sum256([]byte(value))) }

// hiddenValues returns the values of a plan that are stored with stars, in a fixed order. A URL's password does not
// count, since it may change without changing the experiment.
func (p Plan) hiddenValues() []string {
	var hidden []string
	for key, value := range p.All() {
		public := PublicValue(key, value)
		isURL := pathKind(key) == option.DatabaseURL
		switch {
		case isURL && strings.Contains(public, Hidden):
			target, _ := db.ParseTarget(value) // reading the point reports a wrong URL
			hidden = append(hidden, target.Key())
		case !isURL && db.IsHidden(public):
			hidden = append(hidden, value)
		}
	}
	return hidden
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
	sameFiles := stored.Digest == p.Digest || slices.Contains(p.FormerDigests, stored.Digest)
	return sameFiles && maps.EqualFunc(p.Values.Public(), stored.Values.Public(), func(a, b string) bool {
		return a == b || (db.IsHidden(a) && db.IsHidden(b))
	})
}

// Public returns the record as it is stored.
func (r *Record) Public() *Record {
	public := *r
	public.Plan = r.Plan.Public()
	public.Points = r.publicPoints()
	public.Syntax = currentSyntax
	public.Fingerprint = r.Plan.fingerprint()
	return &public
}

// publicPoints hides the points' values. A key's hidden values are numbered, so that points that differ in one stay
// apart.
func (r *Record) publicPoints() []Point {
	secrets := map[string][]string{}
	hide := func(key, value string) string {
		if r.Tuning.spaceLists(key, value) { // a tuning goes on from its points, and its space is stored anyway
			return value
		}
		public := PublicValue(key, value)
		if public != Hidden || value == Hidden {
			return public
		}

		if !slices.Contains(secrets[key], value) {
			secrets[key] = append(secrets[key], value)
		}
		number := slices.Index(secrets[key], value) + 1
		if number == 1 {
			return Hidden
		}
		return db.NumberedStars(number)
	}

	points := slices.Clone(r.Points)
	for i, point := range points {
		points[i].Values = point.Values.mapped(hide)
	}
	return points
}

// spaceLists reports whether the space has a value among the steps of a key. It is false on a nil Tuning.
func (t *Tuning) spaceLists(key, value string) bool {
	return t != nil && slices.ContainsFunc(t.Space.Dimensions, func(dimension search.Dimension) bool {
		return dimension.Key == key && slices.Contains(dimension.Values, value)
	})
}

// HideSpace puts numbered stars in place of the values of the space that are not known to be harmless. The search, the
// names of its points and the record then have only the stars, and Tuning.Secrets has the values for the server.
func (t *Tuning) HideSpace() {
	t.Secrets = map[string]Values{}
	for _, dimension := range t.Space.Dimensions {
		secrets := Values{}
		for i, value := range dimension.Values {
			if PublicValue(dimension.Key, value) == value {
				continue
			}
			stars := db.NumberedStars(len(secrets) + 1)
			secrets[stars] = value
			dimension.Values[i] = stars
		}
		t.Secrets[dimension.Key] = secrets
	}
}

// Reveal returns the values with the secrets in place of their stars.
func (t *Tuning) Reveal(values Values) Values {
	return values.mapped(func(key, value string) string {
		if secret, known := t.Secrets[key][value]; known {
			return secret
		}
		return value
	})
}
