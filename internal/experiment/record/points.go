package record

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Bounds on a plan, well beyond what could be run.
const (
	MaxPoints = 1000
	MaxRepeat = 1000
	// MaxAxes is above the ten axes of two values that make more than MaxPoints, since an axis may have one value.
	MaxAxes = 100
)

var errTooManyPoints = fmt.Errorf("that makes more than %d points; vary less at once", MaxPoints)

// checkSize refuses a plan with too many points, before any work is done for each.
func (p Plan) checkSize() error {
	if len(p.Vary) > MaxAxes {
		return fmt.Errorf("at most %d keys can be varied at once", MaxAxes)
	}
	count := max(len(p.Variants), 1)
	for _, axis := range p.Vary {
		count = min(count, MaxPoints+1) * len(axis.Values)
	}
	if count > MaxPoints {
		return errTooManyPoints
	}
	return nil
}

// Points returns each variant with each combination of the axes. The last axis changes fastest.
func (p Plan) Points() ([]Point, error) {
	if err := p.checkSize(); err != nil {
		return nil, err
	}
	if err := p.checkAxes(); err != nil {
		return nil, err
	}
	if err := p.checkVariants(); err != nil {
		return nil, err
	}

	points := slices.Clone(p.Variants)
	if len(points) == 0 {
		points = []Point{{}}
	}
	for _, axis := range p.Vary {
		points = axis.multiply(points)
	}

	uses := map[string]int{}
	for i, point := range points {
		points[i].Name = cmp.Or(point.Name, "as given")
		points[i].Values = point.Values.With(nil)
		uses[point.Name]++
		if uses[point.Name] > 1 {
			points[i].Name += fmt.Sprintf(" (%d)", uses[point.Name])
		}
	}
	return points, nil
}

// multiply returns each point with each value of the axis.
func (a Axis) multiply(points []Point) []Point {
	var product []Point
	labels := a.labels()
	for _, point := range points {
		for i, value := range a.Values {
			product = append(product, Point{
				Name:   strings.TrimSpace(point.Name + " " + a.Key + "=" + labels[i]),
				Values: point.Values.With(Values{a.Key: value}),
			})
		}
	}
	return product
}

// checkAxes refuses a key that has values from two places. It also refuses an empty size, as checkVariants does,
// since such a point would have what the last load left.
func (p Plan) checkAxes() error {
	varied := map[string]bool{}
	for _, axis := range p.Vary {
		if varied[axis.Key] {
			return fmt.Errorf("%s is varied twice; give all its values at once", axis.Key)
		}
		varied[axis.Key] = true

		if isSize(axis.Key) && slices.Contains(axis.Values, "") {
			return fmt.Errorf("%s has an empty value, but cannot be unset here; spell each value out", axis.Key)
		}
		for _, variant := range p.Variants {
			if _, set := variant.Values[axis.Key]; set {
				return fmt.Errorf("%s is both varied and set by the variant %s", axis.Key, variant.Name)
			}
		}
	}
	return nil
}

func (p Plan) checkVariants() error {
	for _, variant := range p.Variants {
		for _, key := range variant.Values.Keys() {
			if variant.Values[key] == "" && isSize(key) {
				return fmt.Errorf("%s is empty in the variant %s, but cannot be unset here; spell its value out",
					key, variant.Name)
			}
		}
	}
	return nil
}

// labels returns the values as the names of points have them. A path is cut to its last part, if that part tells it
// from the other paths.
func (a Axis) labels() []string {
	pathsByBase := map[string]map[string]bool{}
	for _, value := range a.Values {
		base := filepath.Base(value)
		if pathsByBase[base] == nil {
			pathsByBase[base] = map[string]bool{}
		}
		pathsByBase[base][value] = true
	}

	labels := make([]string, len(a.Values))
	for i, value := range a.Values {
		base := filepath.Base(value)
		if isOnePath(a.Key) && value != "" && len(pathsByBase[base]) == 1 {
			labels[i] = base
		} else {
			labels[i] = cmp.Or(PublicValue(a.Key, value), "(unset)")
		}
	}
	return labels
}
