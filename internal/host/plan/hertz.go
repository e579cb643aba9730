package plan

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Hertz is a frequency in kHz, which is how the kernel counts.
type Hertz int

var (
	hertzPattern   = regexp.MustCompile(`(?i)^(\d{1,7}(?:\.\d+)?) ?([kmg]hz)$`)
	errNoFrequency = errors.New("give a frequency with a unit, as in 2.6GHz or 2000MHz")
)

// ParseHertz reads a frequency with its unit.
func ParseHertz(text string) (Hertz, error) {
	match := hertzPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errNoFrequency
	}

	kHz, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	switch strings.ToLower(match[2]) {
	case "mhz":
		kHz *= 1e3
	case "ghz":
		kHz *= 1e6
	}

	frequency := Hertz(math.Round(kHz))
	if frequency < 1 {
		return 0, errNoFrequency
	}
	return frequency, nil
}

func (h Hertz) String() string { return strconv.FormatFloat(float64(h)/1e6, 'f', -1, 64) + " GHz" }
