package chart

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/result"
)

// These bound the size of a flame graph, however large the profile.
const (
	maxFrames    = 2500
	maxDepth     = 128
	maxNameWidth = 140
)

const (
	frameHeight = 17 // in pixels
	userColor   = Blue
	kernelColor = Orange
)

// box is a frame in the graph. It begins after from samples, and is as wide as its own samples.
type box struct {
	result.Frame
	depth         int
	from, samples int64
}

// Flame draws stacks with the outermost frames on top. It leaves out frames with less than minPercent of the samples.
func Flame(stacks []result.Stack) (drawing Drawing, minPercent float64) {
	stacks = slices.Clone(stacks)
	slices.SortFunc(stacks, func(a, b result.Stack) int {
		return slices.CompareFunc(a.Frames, b.Frames, compareFrames)
	})
	total := 0.0
	for _, stack := range stacks {
		total += float64(stack.Samples)
	}

	for minPercent = 0.1; ; minPercent *= 2 {
		layout := flameLayout{minSamples: total * minPercent / 100}
		layout.add(stacks, 0, 0)
		if len(layout.boxes) <= maxFrames {
			return drawFlame(layout.boxes, total), minPercent
		}
	}
}

// compareFrames orders frames by name, and a user frame before a kernel frame of the same name.
func compareFrames(a, b result.Frame) int {
	switch {
	case a.Name != b.Name:
		return strings.Compare(a.Name, b.Name)
	case a.Kernel == b.Kernel:
		return 0
	case a.Kernel:
		return 1
	default:
		return -1
	}
}

type flameLayout struct {
	minSamples float64
	boxes      []box
}

// add lays out sorted stacks that have the same frames above depth. They begin after from samples.
func (l *flameLayout) add(stacks []result.Stack, depth int, from int64) {
	for len(stacks) > 0 && depth < maxDepth {
		if depth >= len(stacks[0].Frames) { // the stack ends in the frame above
			from += stacks[0].Samples
			stacks = stacks[1:]
			continue
		}

		frame := stacks[0].Frames[depth]
		var count int
		var samples int64
		for count < len(stacks) && stacks[count].Frames[depth] == frame {
			samples += stacks[count].Samples
			count++
		}
		if float64(samples) >= l.minSamples {
			l.boxes = append(l.boxes, box{Frame: frame, depth: depth, from: from, samples: samples})
			l.add(stacks[:count], depth+1, from)
		}
		from += samples
		stacks = stacks[count:]
	}
}

func drawFlame(boxes []box, totalSamples float64) Drawing {
	rows := 0
	for _, b := range boxes {
		rows = max(rows, b.depth+1)
	}

	var c canvas
	c.printf(`<div class="chart flame">`)
	c.openKey("width is the share of samples")
	c.keyEntry("solid", userColor, "user")
	c.keyEntry("solid", kernelColor, "kernel")
	c.printf(`</div><svg height="%d" role="img" aria-label="Flame graph">`, frameHeight*rows)
	for _, b := range boxes {
		b.draw(&c, totalSamples, float64(rows))
	}
	c.printf(`</svg></div>`)
	return c.drawing()
}

func (b *box) draw(c *canvas, totalSamples, rows float64) {
	share := float64(b.samples) / totalSamples
	color := userColor
	if b.Kernel {
		color = kernelColor
	}
	x := percent(float64(b.from) / totalSamples)
	y := percent(float64(b.depth) / rows)

	// An svg element of its own cuts the name off at the frame's edge.
	c.printf(`<svg class="c%d" x="%s" y="%s" width="%s" height="%s">`, color, x, y, percent(share), percent(1/rows))
	c.printf(`<title>%s: %s</title>`, escape(textlayout.Clip(b.Name, maxNameWidth)), percent(share))
	c.printf(`<rect width="100%%" height="100%%"/>`)
	if share >= 0.02 {
		class := ""
		if share < 0.08 {
			class = "medium" // a narrow screen has no room for the name
		}
		name := textlayout.Clip(b.Name, min(int(200*share), maxNameWidth))
		c.printf(`<text class="%s" x="3" y="50%%" dy="4">%s</text>`, class, escape(name))
	}
	c.printf(`</svg>`)
}
