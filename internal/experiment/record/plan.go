package record

import (
	"encoding/csv"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Plan is an experiment as the user asked for it.
type Plan struct {
	// Options is what all points have.
	Options  Values  `json:"options"`
	Vary     []Axis  `json:"vary,omitempty"`
	Variants []Point `json:"variants,omitempty"`
	// Repeat is the rounds, or 0 for the usual number.
	Repeat int  `json:"repeat"`
	Ablate bool `json:"ablate,omitempty"`
	// Fit leaves out the points that the machine cannot have, and without ChangeHost those that would change it.
	Fit        bool `json:"fit,omitempty"`
	ChangeHost bool `json:"change_host,omitempty"`
	// Capacity is there for a sweep that searches for its points.
	Capacity *Capacity `json:"search_warehouses,omitempty"`
	// Goal is there for a tuning.
	Goal *Goal `json:"goal,omitempty"`
}

// MayChangeHost is true for a plan that was written for its machine. Any other needs the user's word.
func (p Plan) MayChangeHost() bool { return !p.Fit || p.ChangeHost }

// Goal is what a tuning is to find, and with what means.
type Goal struct {
	BudgetSeconds float64 `json:"budget_seconds"`
	// MaxLatency is the most that the leading transaction's 99th percentile may be, or 0 for no limit.
	MaxLatency float64 `json:"max_latency_ms,omitempty"`
	// Space is a file, or empty for the built-in one.
	Space     string   `json:"space,omitempty"`
	Keep      []string `json:"keep,omitempty"`
	HostKnobs bool     `json:"host_knobs,omitempty"`
	Unsafe    bool     `json:"unsafe,omitempty"`
	// Memory is the most that the server may use, or 0 for all.
	Memory bytesize.Size `json:"memory_bytes,omitempty"`
}

// Axis is the values that a key takes.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ParseAxis reads KEY=A,B,C. A value that holds a comma stands in double quotes.
func ParseAxis(text string) (Axis, error) {
	key, list, _ := strings.Cut(text, "=")
	reader := csv.NewReader(strings.NewReader(list))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	if err != nil || len(lines) != 1 || strings.TrimSpace(key) == "" {
		return Axis{}, errors.New(`write KEY=A,B,C, with double quotes around a value that holds a comma, as in --vary 'cpus="0-3,8-11",0-7'`)
	}
	if len(lines[0]) > MaxPoints {
		return Axis{}, errTooManyPoints
	}
	axis := Axis{Key: Key(key)}
	for _, value := range lines[0] {
		axis.Values = append(axis.Values, strings.TrimSpace(value))
	}
	return axis, nil
}

// Argument is the axis as ParseAxis reads it.
func (a Axis) Argument() string {
	if slices.Equal(a.Values, []string{""}) {
		return a.Key + `=""`
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll([][]string{a.Values}) // a Builder never fails
	return a.Key + "=" + strings.TrimSuffix(text.String(), "\n")
}

// Each returns a copy of the plan in which each value has been passed through a function.
func (p Plan) Each(change func(key, value string) string) Plan {
	values := func(old Values) Values {
		changed := Values{}
		for key, value := range old {
			changed[key] = change(key, value)
		}
		return changed
	}
	p.Options, p.Vary, p.Variants = values(p.Options), slices.Clone(p.Vary), slices.Clone(p.Variants)
	for i, axis := range p.Vary {
		p.Vary[i].Values = nil
		for _, value := range axis.Values {
			p.Vary[i].Values = append(p.Vary[i].Values, change(axis.Key, value))
		}
	}
	for i, variant := range p.Variants {
		p.Variants[i].Values = values(variant.Values)
	}
	return p
}

// Public has no passwords.
func (p Plan) Public() Plan { return p.Each(PublicValue) }

func isPath(key string) bool {
	return slices.Contains(strings.Fields("server config host-plan bin-dir props password-file remote-binary run-from"), key)
}

// From makes the plan's paths absolute, taking them to be relative to a directory.
func (p Plan) From(directory string) Plan {
	absolute := func(path string) string {
		if path != "" && !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(directory, path)) // without a working directory, it is then reported as empty
		}
		return path
	}
	return p.Each(func(key, value string) string {
		switch {
		case isPath(key):
			return absolute(value)
		case key == "preload" || key == "jdbc-jar":
			separator := map[string]string{"preload": ":", "jdbc-jar": ","}[key]
			libraries := strings.Split(value, separator)
			for i := range libraries {
				libraries[i] = absolute(libraries[i])
			}
			return strings.Join(libraries, separator)
		case key == "cpus" || key == "client-cpus":
			if _, err := idset.Parse(value); err != nil && strings.HasSuffix(value, ".json") {
				return absolute(value)
			}
		case key == "db":
			if target, err := db.ParseTarget(value); err == nil && target.Scheme == db.SQLite {
				target.Database = absolute(target.Database)
				return target.String()
			}
		}
		return value
	})
}
