package lint

import (
	"context"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Server holds what a running server has said of itself.
type Server struct {
	*catalog.Catalog
	// Effective has the values in effect, with names in lower case and stars for secrets.
	Effective map[string]string
}

// NewServer takes the values that a running server has in effect, and asks the server for their types and ranges.
func NewServer(
	ctx context.Context, conn db.Conn, engine db.Scheme, version installed.Version, values map[string]string,
) *Server {
	effective := map[string]string{}
	for name, value := range values {
		effective[strings.ToLower(name)] = value
	}
	nearest := catalog.Nearest(engine, version)
	if nearest.Partial { // such a server shows neither types nor ranges, and hides some names
		return &Server{Catalog: nearest, Effective: effective}
	}

	known, err := catalog.AskServer(ctx, conn, engine, version)
	if err != nil || len(known.Settings) == 0 { // some servers show their ranges only to some users, or not at all
		known = &catalog.Catalog{
			Engine:   engine,
			Version:  version,
			Source:   "the server, and for ranges " + catalog.BuiltinSource,
			Borrowed: version.Series(engine) != nearest.Series(),
			Settings: map[string]catalog.Setting{},
		}
		for name := range effective {
			known.Settings[name] = catalog.Setting{Name: name, Kind: catalog.Text, Shown: true}
		}
	}
	known.Complete(nearest)
	return &Server{Catalog: known, Effective: effective}
}

// Comparison is a setting as a file asks for it, and as the server has it.
type Comparison struct {
	finding.Place
	Key       string `json:"key"`
	Requested string `json:"requested"`
	Effective string `json:"effective"`
	// Same is null if the server does not show the setting, if it is secret, or if the line gives only a part of it.
	Same *bool `json:"same"`
}

// compareWith compares each line that wins with what a server has, and reports those that differ.
func (c *Checker) compareWith(server *Server) []Comparison {
	var comparisons []Comparison
	for _, line := range c.Lines {
		if c.winners[line.Name()] == line {
			comparisons = append(comparisons, c.compareLine(line, server))
		}
	}
	return comparisons
}

func (c *Checker) compareLine(line *Line, server *Server) Comparison {
	effective, isShown := server.Effective[strings.ToLower(line.Name())]
	comparison := Comparison{Place: line.Place, Key: line.Key, Requested: line.redactedValue(), Effective: effective}
	if line.Bare {
		comparison.Requested = strings.ToUpper(line.parsed.Text)
	}
	isSecret := comparison.Requested == db.Secret("").String()
	if !isShown || isSecret || c.Accumulates(line.Name()) {
		return comparison
	}

	same := c.isInEffect(line, effective)
	comparison.Same = &same
	if !same && !c.leavesValueToServer(line) {
		c.ReportAt(line.Entry, TopicEffective, finding.Warning,
			"%s is not what the server has, which is %s", line.quoted(), effective)
	}
	return comparison
}

// leavesValueToServer reports whether a line gives a default such as 0 or -1, in place of which the server chooses.
func (c *Checker) leavesValueToServer(line *Line) bool {
	setting := c.Settings[line.Name()]
	usual, err := c.Parse(setting, setting.Default)
	return err == nil && usual == line.parsed && usual.Number <= 0 && usual.Text == ""
}

func (c *Checker) isInEffect(line *Line, effective string) bool {
	if slices.Contains(c.rules().Values.ShownAsSwitch, line.Name()) {
		return (line.parsed.Text == catalog.Off) == (effective == "OFF")
	}

	setting := c.Settings[line.Name()]
	requested, err := c.Parse(setting, line.Value) // as it was before any clamping
	if line.Bare || err != nil {
		requested = line.parsed
	}
	actual, err := c.Parse(setting, effective)
	if err != nil {
		actual.Text = effective
	}
	return requested.Number == actual.Number && slices.Equal(c.itemsOf(requested.Text), c.itemsOf(actual.Text))
}

// itemsOf returns a text as sorted, normalised items, since a server writes lists, paths and names in its own way.
func (c *Checker) itemsOf(text string) []string {
	pairs := append([]string{" ", "", "true", catalog.On, "false", catalog.Off}, c.rules().Values.Synonyms...)
	text = strings.NewReplacer(pairs...).Replace(strings.ToLower(text))
	return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(text, "/"), ","))
}
