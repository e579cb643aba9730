// Command generate writes the built-in list of one product to standard output, from real servers that it creates and
// asks. Its arguments are the product and the directories of its programs, the oldest first:
//
//	go run ./internal/config/catalog/generate postgres /usr/lib/postgresql/*/bin > catalog.tsv
//
// The list belongs in the product's package below internal/engine. What those builds lack, and the words of values
// that no server lists, are in the catalog*.go files beside it. They are added when a list is read, so writing it
// again loses none of them.
//
// For linux, generate adds the names that the running kernel has to those that are built in. For opengauss it reads
// trees of the source instead, each in a directory that is named after its version.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
)

const origin = "by the command in internal/config/catalog/generate"

func main() {
	if len(os.Args) < 2 {
		log.Fatal("give postgres, mysql, mariadb, opengauss or linux, and the directories of the programs")
	}
	if os.Args[1] == "linux" {
		printKernelList()
		return
	}
	if err := printProductList(context.Background(), db.Scheme(os.Args[1]), os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func printKernelList() {
	known := catalog.AskKernel(kernel.Live)
	known.Complete(catalog.Nearest(catalog.Linux, installed.Version{}))
	fmt.Printf("# Names from running kernels, %s. The ranges are from the kernel's documentation.\n", origin)
	fmt.Print(catalog.FormatList([]*catalog.Catalog{known}))
}

func printProductList(ctx context.Context, engine db.Scheme, directories []string) error {
	var catalogs []*catalog.Catalog
	var versions []string
	for _, directory := range directories {
		known, err := readCatalog(ctx, engine, directory)
		if err != nil {
			return err
		}
		catalogs = append(catalogs, known)
		versions = append(versions, known.Version.String())
	}
	fmt.Printf("# From %s %s, %s.\n", engine.Title(), strings.Join(versions, ", "), origin)
	fmt.Print(catalog.FormatList(catalogs))
	return nil
}

func readCatalog(ctx context.Context, engine db.Scheme, directory string) (*catalog.Catalog, error) {
	if engine == opengauss.Scheme {
		return readOpenGauss(directory)
	}
	program, err := installed.Find(ctx, engine, directory, installed.Version{})
	if err != nil {
		return nil, err
	}
	known, err := askProgramAndServer(ctx, program)
	if err != nil {
		return nil, err
	}

	for name, setting := range known.Settings {
		if engine == mysql.Scheme || engine == mysql.MariaDBScheme {
			setting = correctOption(ctx, program, setting)
		}
		known.Settings[name] = withoutDoubtfulFacts(setting)
	}
	if engine == mysql.MariaDBScheme {
		return known, addIgnoredOptions(ctx, program, known)
	}
	return known, nil
}

func askProgramAndServer(ctx context.Context, program installed.Program) (*catalog.Catalog, error) {
	listed, err := catalog.AskProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	if program.Engine == mysql.Scheme && !program.Version.AtLeast(8, 0, 0) { // its server shows no more
		return listed, nil
	}

	shown, err := askServer(ctx, program)
	if err != nil {
		return nil, err
	}
	shown.Complete(listed)
	return shown, nil
}

func askServer(ctx context.Context, program installed.Program) (_ *catalog.Catalog, err error) {
	temporary, err := server.CreateTemporary(ctx, server.Request{Program: program})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, temporary.Discard(ctx)) }()

	conn, err := temporary.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return catalog.AskServer(ctx, conn, program.Engine, program.Version)
}

// withoutDoubtfulFacts drops a range that cannot be right, and a default that may be particular to this machine.
func withoutDoubtfulFacts(setting catalog.Setting) catalog.Setting {
	isNumber := setting.Kind == catalog.Integer || setting.Kind == catalog.Real
	// MySQL shows signed bounds as unsigned, and a default such as 0 may be outside the range.
	usual, err := strconv.ParseFloat(setting.Default, 64)
	if !isNumber || (err == nil && setting.IsOutOfRange(usual)) {
		setting.Min = 0
		setting.Max = 0
	}
	if setting.Kind == catalog.Text {
		setting.Default = "" // it may be this machine's name, or a path on it
	}
	return setting
}
