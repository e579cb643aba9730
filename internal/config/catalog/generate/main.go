// Command generate writes the built-in list of one product to standard output, from real servers that it creates and
// asks. Its arguments are the directories of their programs, the oldest first:
//
//	go run ./internal/config/catalog/generate postgres /usr/lib/postgresql/*/bin > postgres.tsv
//
// What those builds lack, and the words of values that no server lists, are in ../extras.go and ../vocabulary.go.
// They are added when a list is read, so writing it again loses none of them.
//
// For linux it adds the names that the running kernel has to those that are built in. For opengauss it reads
// trees of the source instead, each in a directory that is named after its version.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("give postgres, mysql, mariadb, opengauss or linux, and the directories of the programs")
	}
	if os.Args[1] == "linux" {
		c := catalog.AskKernel(kernel.Live)
		c.Complete(catalog.Nearest(catalog.Linux, installed.Version{}))
		fmt.Print("# Names from running kernels, by the command in ../generate. The ranges are from the kernel's documentation.\n", catalog.List([]*catalog.Catalog{c}))
		return
	}
	var catalogs []*catalog.Catalog
	var versions []string
	for _, directory := range os.Args[2:] {
		c, err := ask(context.Background(), db.Scheme(os.Args[1]), directory)
		if err != nil {
			log.Fatal(err)
		}
		catalogs, versions = append(catalogs, c), append(versions, c.Version.String())
	}
	fmt.Printf("# From %s %s, by the command in ../generate.\n%s", db.Scheme(os.Args[1]).Title(), strings.Join(versions, ", "), catalog.List(catalogs))
}

// mysqlReals look like integers in all that MySQL lists.
var mysqlReals = []string{"long_query_time", "innodb_max_dirty_pages_pct", "innodb_max_dirty_pages_pct_lwm", "innodb_segment_reserve_factor", "secondary_engine_cost_threshold"}

func ask(ctx context.Context, engine db.Scheme, directory string) (*catalog.Catalog, error) {
	if engine == db.OpenGauss {
		return readOpenGauss(directory)
	}
	program, err := installed.Find(ctx, engine, directory, installed.Version{})
	if err != nil {
		return nil, err
	}
	c, err := catalog.AskProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	if engine != db.MySQL || program.Version.AtLeast(8, 0, 0) { // before that, a server shows no more than its program
		shown, err := askServer(ctx, program)
		if err != nil {
			return nil, err
		}
		shown.Complete(c)
		c = shown
	}
	for name, s := range c.Settings {
		if catalog.IsMySQL(engine) {
			s.Fixed = !s.Listed
		}
		if s.Kind == catalog.Text && s.Listed && s.Shown == (engine == db.MySQL) && engine != db.Postgres {
			if s.Choices = probeChoices(ctx, program, s); s.Choices != nil {
				s.Kind = catalog.Enum
			}
		}
		if engine == db.MySQL && slices.Contains(mysqlReals, name) {
			s.Kind = catalog.Real
		}
		usual, err := strconv.ParseFloat(s.Default, 64)
		// MySQL shows signed bounds as unsigned and reals by their bits, and a default such as 0 may be outside the range.
		if (s.Kind != catalog.Integer && (s.Kind != catalog.Real || engine == db.MySQL)) || (err == nil && (usual < s.Min || usual > s.Max)) {
			s.Min, s.Max = 0, 0
		}
		if s.Kind == catalog.Text {
			s.Default = "" // it may be this machine's name, or a path on it
		}
		c.Settings[name] = s
	}
	if engine == db.MariaDB {
		return c, addIgnored(ctx, program, c)
	}
	return c, nil
}

// addIgnored finds the options that MariaDB does not list, but takes with a warning. It tries every word in the
// program that looks like one.
func addIgnored(ctx context.Context, program installed.Program, c *catalog.Catalog) error {
	text, err := os.ReadFile(program.Path)
	if err != nil {
		return err
	}
	args := []string{"--no-defaults", "--verbose", "--help"}
	words := regexp.MustCompile(`[a-z]+(-[a-z0-9]+)+\x00`).FindAllString(string(text), -1)
	for _, word := range append(words, catalog.Nearest(db.MySQL, installed.Version{Major: 5, Minor: 7}).Names()...) {
		name := strings.ReplaceAll(strings.TrimSuffix(word, "\x00"), "-", "_")
		begins := func(other string) bool {
			return c.Settings[other].Listed && strings.HasPrefix(other, c.Resolve(name).Name)
		}
		if !slices.ContainsFunc(c.Names(), begins) {
			args = append(args, "--loose-"+name+"=1")
		}
	}
	output, _ := exec.CommandContext(ctx, program.Path, args...).CombinedOutput() // it has warned by the time that it fails
	for _, match := range regexp.MustCompile(`'([\w-]+)' (was removed|is MySQL)`).FindAllStringSubmatch(string(output), -1) {
		name := strings.ReplaceAll(match[1], "-", "_")
		c.Settings[name] = catalog.Setting{Name: name, Kind: catalog.Text, Ignored: true, Shown: c.Settings[name].Shown}
	}
	return nil
}

func askServer(ctx context.Context, program installed.Program) (c *catalog.Catalog, err error) {
	s, err := server.CreateTemporary(ctx, server.Request{Program: program})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Discard(ctx)) }()
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return catalog.AskServer(ctx, conn, program.Engine, program.Version)
}

var choice = regexp.MustCompile(`^([A-Z][A-Z_-]+|fsync|none|crc32|all|stable|minimal|nulls_\w+)$`)

// probeChoices finds the choices that a server does not show: it takes their numbers too, and its help shows their names.
func probeChoices(ctx context.Context, program installed.Program, s catalog.Setting) (choices []string) {
	option := strings.ReplaceAll(s.Name, "_", "-")
	shown := regexp.MustCompile(`(?m)^` + option + ` +(\S*)$`)
	for choice.MatchString(s.Default) {
		help, _ := program.Ask(ctx, fmt.Sprintf("--%s=%d", option, len(choices)), "--verbose", "--help")
		match := shown.FindStringSubmatch(help)
		switch {
		case match != nil && (match[1] == "" || match[1] == strconv.Itoa(len(choices)) || strings.Contains(match[1], ",")): // a text or a set
			return nil
		case match == nil || slices.Contains(choices, match[1]):
			if len(choices) < 2 {
				return nil
			}
			return choices
		}
		choices = append(choices, match[1])
	}
	return nil
}
