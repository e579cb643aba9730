package lint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// Server is what a running server has said of itself.
type Server struct {
	*catalog.Catalog
	// Effective has its names in lower case, and stars for secrets.
	Effective map[string]string
}

// CanAsk refuses an engine that reads none of the files.
func CanAsk(e *engine.Engine) error {
	if name := db.Scheme(e.Name); catalog.SyntaxOf(name) == "" {
		return usage.Mark(fmt.Errorf("%s has no such file to compare with; leave out --db and --server", name.Title()))
	}
	return nil
}

// Ask asks a server.
func Ask(ctx context.Context, database *engine.Database) (*Server, error) {
	if err := CanAsk(database.Engine); err != nil {
		return nil, err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	version, err := installed.ParseVersion(database.Version)
	if err != nil {
		return nil, fmt.Errorf("the server's version is %q", database.Version)
	}
	settings, err := database.Settings(ctx, conn)
	if err != nil {
		return nil, err
	}
	s, nearest := &Server{Effective: map[string]string{}}, catalog.Nearest(db.Scheme(database.Name), version)
	for name, value := range settings {
		s.Effective[strings.ToLower(name)] = value
	}
	if nearest.Engine == db.YashanDB { // which shows neither types nor ranges, and hides some names
		return &Server{Catalog: nearest, Effective: s.Effective}, nil
	}
	if s.Catalog, err = catalog.AskServer(ctx, conn, nearest.Engine, version); err != nil || len(s.Settings) == 0 {
		// MySQL shows its ranges only from 8.0 on, and only to some users.
		s.Catalog = &catalog.Catalog{Engine: nearest.Engine, Version: version, Source: "the server, and for ranges " + catalog.BuiltinSource, Settings: map[string]catalog.Setting{}}
		for name := range s.Effective {
			s.Settings[name] = catalog.Setting{Name: name, Kind: catalog.Text, Shown: true}
		}
		s.Borrowed = s.Series() != nearest.Series()
	}
	s.Complete(nearest)
	return s, nil
}

// Comparison is a setting as a file asks for it, and as the server has it.
type Comparison struct {
	conffile.Place
	Key       string `json:"key"`
	Requested string `json:"requested"`
	Effective string `json:"effective"`
	// Same is null if the server does not show the setting, if it is secret, or if the line gives only a part of it.
	Same *bool `json:"same"`
}

func (s *subject) compare(server *Server) (comparisons []Comparison) {
	for _, t := range s.settings {
		if s.winners[t.key.Name] != t {
			continue
		}
		effective, shown := server.Effective[strings.ToLower(t.key.Name)]
		c := Comparison{Place: t.Place, Key: t.Key, Requested: t.shownValue(), Effective: effective}
		if t.Bare {
			c.Requested = strings.ToUpper(t.value.Text)
		}
		if shown && !catalog.Accumulates(t.key.Name) && c.Requested != db.Secret("").String() {
			c.Same = new(s.same(t, effective))
		}
		spec := s.Settings[t.key.Name]
		if usual, err := s.Parse(spec, spec.Default); c.Same != nil && !*c.Same && (err != nil || usual != t.value || usual.Number > 0 || usual.Text != "") {
			s.Findings.Addf(t.Entry, TopicEffective, finding.Warning, "%s is not what the server has, which is %s", t.shown(), effective)
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

func (s *subject) same(t *setting, effective string) bool {
	spec := s.Settings[t.key.Name]
	if t.key.Name == "log_bin" { // whose value is a file's name
		return (t.value.Text == catalog.Off) == (effective == "OFF")
	}
	requested, err := s.Parse(spec, t.Value) // as it was before any clamping
	if t.Bare || err != nil {
		requested = t.value
	}
	has, err := s.Parse(spec, effective)
	if err != nil {
		has.Text = effective
	}
	// A server writes lists, paths and names in its own way.
	items := func(text string) []string {
		text = strings.NewReplacer(" ", "", "utf8mb3", "utf8", "true", catalog.On, "false", catalog.Off).Replace(strings.ToLower(text))
		return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(text, "/"), ","))
	}
	return requested.Number == has.Number && slices.Equal(items(requested.Text), items(has.Text))
}
