// Package installed finds the database servers that are installed on this machine, and runs their programs to ask
// them something. Each product describes its own program, as a Provider.
package installed

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Provider is a db.Product whose server program dbdyno can find.
type Provider interface {
	Packaging() *Packaging
}

// Packaging describes how a product's server program is installed, and how to ask it something.
type Packaging struct {
	// Names lists the file names of the program, the usual one first.
	Names []string
	// TakesAnyName is true if a program with no other product's name is taken for this product's.
	TakesAnyName bool
	// Directories holds the patterns of the usual directories, which are tried after PATH.
	Directories []string
	// Packages completes the sentence "install the package …".
	Packages string

	// HomeVariable is the environment variable that names the directory above bin, if the product has one.
	HomeVariable string
	// OwnLibraries is true if the product brings its libraries in lib, and leaves it to a login script to name them.
	OwnLibraries bool
	// VariablePrefixes lists how the environment variables begin through which it finds other files or settings.
	VariablePrefixes []string

	// AskArguments come first whenever the program is only asked to print something.
	AskArguments []string
	// AnswersOnStderr is true if the program prints everything to standard error.
	AnswersOnStderr bool
	// ReadVersion finds the version, and any other brand, in what --version prints.
	// The version is empty if the output is not this product's.
	ReadVersion func(output string) (version, brand string)
	// MajorSeriesSince is the version from which the major number alone names a series, or 0 if it never does.
	MajorSeriesSince int

	// ScratchFile names the configuration file in a Scratch. It is empty if the program cannot list its settings.
	ScratchFile string
	// ScratchArguments, if set, returns the arguments that keep the program to a Scratch's directory and file.
	ScratchArguments func(directory, file string) []string
}

// packagingOf returns an empty Packaging for a product that is no Provider.
func packagingOf(engine db.Scheme) *Packaging {
	if provider, ok := db.ProductAs[Provider](engine); ok {
		return provider.Packaging()
	}
	return &Packaging{}
}

// Engines lists the engines whose programs list their settings. Find also finds the programs of other engines.
func Engines() []db.Scheme {
	return slices.DeleteFunc(db.SchemesWith[Provider](), func(engine db.Scheme) bool {
		return packagingOf(engine).ScratchFile == ""
	})
}

// Program is a server's program.
type Program struct {
	Engine  db.Scheme `json:"engine"`
	Version Version   `json:"version"`
	Path    string    `json:"program"`
	// Brand is the product's name, if that is not its engine's.
	Brand string `json:"brand,omitempty"`
}

func (p Program) String() string {
	return cmp.Or(p.Brand, p.Engine.Title()) + " " + p.Version.String()
}

// Tool finds another of the server's programs, by the first of its names that is there.
func (p Program) Tool(names ...string) (string, error) {
	for _, name := range names {
		for _, directory := range []string{".", "../bin", "../scripts"} {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(p.Path), directory, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s has no %s beside it; install all of the package %s",
		p.Path, names[0], packagingOf(p.Engine).Packages)
}
