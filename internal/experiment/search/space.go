// Package search proposes the settings that a tuning tries next, from a space of them and from the trials so far.
package search

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

// A key is Terminals, or a prefix and the name of a server's setting or of a host's knob.
const (
	Terminals  = "terminals"
	SetPrefix  = "set."
	HostPrefix = "host."
)

// Point has a value for each key, as the server or the knob takes it.
type Point map[string]string

// Space is what may be tried on an engine.
type Space struct {
	Engine     db.Scheme   `json:"engine"`
	Dimensions []Dimension `json:"dimensions"`
}

// Dimension is the values of one key: a list, or else a range.
type Dimension struct {
	Key    string   `json:"key"`
	Values []string `json:"values,omitempty"`
	Min    int64    `json:"min,omitempty"`
	Max    int64    `json:"max,omitempty"`
	// Size is true if the bounds are bytes, and Log if the steps between them grow by a factor.
	Size bool `json:"size,omitempty"`
	Log  bool `json:"log,omitempty"`
}

// Keys lists the dimensions in their order.
func (s Space) Keys() []string {
	var keys []string
	for _, d := range s.Dimensions {
		keys = append(keys, d.Key)
	}
	return keys
}

// Text is the space as a file that ReadSpace reads.
func (s Space) Text() string {
	var tables []string
	for _, d := range s.Dimensions {
		text := fmt.Sprintf("[[dimension]]\nkey = %q\n", d.Key)
		switch {
		case len(d.Values) > 0:
			var quoted []string
			for _, value := range d.Values {
				quoted = append(quoted, strconv.Quote(value))
			}
			text += "values = [" + strings.Join(quoted, ", ") + "]\n"
		case d.Size:
			text += fmt.Sprintf("min = %q\nmax = %q\n", sizeText(d.Min, db.Postgres), sizeText(d.Max, db.Postgres))
		default:
			text += fmt.Sprintf("min = %d\nmax = %d\n", d.Min, d.Max)
		}
		if d.Log {
			text += "scale = \"log\"\n"
		}
		tables = append(tables, text)
	}
	return strings.Join(tables, "\n")
}

// Steps lists the values that a dimension takes in a point. A range has its bounds, and up to 15 round numbers between.
func (d Dimension) Steps(engine db.Scheme) []string {
	if len(d.Values) > 0 {
		return d.Values
	}
	const parts = 16
	low, high := float64(d.Min), float64(d.Max)
	at := func(i float64) float64 {
		if d.Log && low > 0 {
			return low * math.Pow(high/low, i/parts)
		}
		return low + (high-low)*i/parts
	}
	numbers := []int64{d.Min, d.Max}
	for i := 1.0; i < parts; i++ {
		grain := d.grain(at(i) - at(i-1))
		numbers = append(numbers, min(max(int64(math.Round(at(i)/grain)*grain), d.Min), d.Max))
	}
	slices.Sort(numbers)
	var steps []string
	for _, number := range slices.Compact(numbers) {
		if d.Size && strings.HasPrefix(d.Key, SetPrefix) {
			steps = append(steps, sizeText(number, engine))
		} else {
			steps = append(steps, strconv.FormatInt(number, 10))
		}
	}
	return steps
}

// grain is the roundest number within a width: a power of two for sizes, and else 1, 2 or 5 times a power of ten.
func (d Dimension) grain(width float64) float64 {
	if d.Size {
		return math.Ldexp(1, math.Ilogb(max(width, float64(bytesize.KB))))
	}
	grain := 1.0
	for i := 0; ; i++ {
		next := grain * []float64{2, 2.5, 2}[i%3]
		if next > width {
			return grain
		}
		grain = next
	}
}

// sizeText writes whole kilobytes in the largest unit that loses none.
func sizeText(bytes int64, engine db.Scheme) string {
	units := []string{"K", "M", "G"}
	if engine.Protocol() == db.Postgres {
		units = []string{"kB", "MB", "GB"}
	}
	number := bytes / 1024
	for number%1024 == 0 && len(units) > 1 {
		number, units = number/1024, units[1:]
	}
	return fmt.Sprint(number, units[0])
}
