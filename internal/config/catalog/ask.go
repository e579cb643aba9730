package catalog

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// listings holds what each installed.Program has listed, so that a sweep asks it once.
var listings sync.Map

// OfProgram is what an installed program lists, completed from the nearest built-in catalog.
func OfProgram(ctx context.Context, program installed.Program) (*Catalog, error) {
	if listed, asked := listings.Load(program); asked {
		return listed.(*Catalog).clone(), nil
	}
	c, err := AskProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	nearest := Nearest(c.Engine, c.Version)
	c.Complete(nearest)
	c.Borrowed = c.Series() != nearest.Series()
	listings.Store(program, c.clone())
	return c, nil
}

// AskProgram is only what a program lists: PostgreSQL's has no units or choices, and MySQL's no ranges.
func AskProgram(ctx context.Context, program installed.Program) (*Catalog, error) {
	c := &Catalog{Engine: program.Engine, Version: program.Version, Source: program.Path, Settings: map[string]Setting{}}
	args, read := []string{"--verbose", "--help"}, c.readHelp
	if program.Engine == db.Postgres {
		args, read = []string{"--describe-config"}, c.readDescription
	}
	scratch, err := program.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	answer, err := scratch.Run(ctx, "", args...)
	if err != nil {
		return nil, err
	}
	read(answer.Output)
	if len(c.Settings) < 100 {
		reason, _, _ := strings.Cut(answer.Messages, "\n")
		return nil, fmt.Errorf("%s %s lists no settings: %s", program.Path, strings.Join(args, " "), reason)
	}
	return c, nil
}

func kindOf(word string) Kind {
	switch word = strings.ToLower(word); {
	case strings.HasPrefix(word, "bool"):
		return Bool
	case strings.Contains(word, "int"):
		return Integer
	case word == "real" || word == "double":
		return Real
	case word == "enum":
		return Enum
	default:
		return Text
	}
}

func (c *Catalog) readDescription(output string) {
	for line := range strings.Lines(output) {
		if cells := strings.Split(line, "\t"); len(cells) > 6 {
			s := Setting{Name: strings.ToLower(cells[0]), Kind: kindOf(cells[3]), Listed: true}
			s.setRange(cells[5], cells[6])
			c.Settings[s.Name] = s
		}
	}
}

var (
	helpOption   = regexp.MustCompile(`(?m)^  (?:-., )?--([\w.-]+)(\[?=#)?`)
	helpVariable = regexp.MustCompile(`(?m)^([a-zA-Z][\w.-]*) +(\S+)$`)
)

func (c *Catalog) readHelp(output string) {
	options, table, _ := strings.Cut(output, "\nVariables (--variable-name=value)")
	for _, match := range helpOption.FindAllStringSubmatch(options, -1) {
		s := Setting{Name: optionName(match[1]), Kind: Text, Listed: true}
		if match[2] != "" {
			s.Kind = Integer
		}
		c.Settings[s.Name] = s
	}
	for _, match := range helpVariable.FindAllStringSubmatch(table, -1) {
		s, found := c.Settings[optionName(match[1])]
		switch {
		case !found:
			continue
		case match[2] == "TRUE" || match[2] == "FALSE":
			s.Kind = Bool
		case s.Kind == Integer && strings.Contains(match[2], "."):
			s.Kind = Real
		}
		s.Default = match[2]
		c.Settings[s.Name] = s
	}
}

// AskServer is only what a running server shows: MySQL's has no types, and neither its nor MariaDB's has the
// options that are not variables.
func AskServer(ctx context.Context, conn db.Conn, engine db.Scheme, version installed.Version) (*Catalog, error) {
	// The columns are name, type, unit, minimum, maximum, default, choices, and whether no file can set it.
	const settings = "SELECT name, vartype, unit, min_val, max_val, boot_val, array_to_string(enumvals, ','), (context = 'internal')::int FROM pg_settings"
	rows, err := conn.Query(ctx, map[db.Scheme]string{
		db.Postgres: settings, db.OpenGauss: settings,
		db.MariaDB: "SELECT variable_name, variable_type, '', numeric_min_value, numeric_max_value, default_value, enum_value_list, 0" +
			" FROM information_schema.system_variables",
		db.MySQL: "SELECT variable_name, '', '', min_value, max_value, '', '', 0 FROM performance_schema.variables_info",
	}[engine])
	if err != nil {
		return nil, err
	}
	c := &Catalog{Engine: engine, Version: version, Source: "the server", Settings: map[string]Setting{}}
	for _, row := range rows {
		s := Setting{Name: strings.ToLower(row[0]), Kind: kindOf(row[1]), Unit: row[2], Default: row[5], Shown: true, Fixed: row[7] == "1"}
		if s.setRange(row[3], row[4]); s.Kind == Enum {
			s.Choices = choices(row[6])
		}
		c.Settings[s.Name] = s
	}
	return c, nil
}

// AskKernel lists the sysctls that a kernel has now.
func AskKernel(root kernel.Root) *Catalog {
	c := &Catalog{Engine: Linux, Source: "this kernel", Partial: true, Settings: map[string]Setting{}}
	top := root.Path("proc/sys")
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() { // what cannot be read is left out
			info, err := entry.Info()
			name := resolveSysctl(strings.TrimPrefix(path, top)).Name
			c.Settings[name] = Setting{Name: name, Kind: Text, Shown: true, Fixed: err == nil && info.Mode().Perm()&0o222 == 0}
		}
		return nil
	})
	return c
}
