// Package configjob does the work of `config suggest` and `config lint`. It finds the machine, the program and the
// server that a request names, and hands them to the packages suggest and lint.
package configjob

import (
	"fmt"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Subject says which server, on which machine, a configuration is for. All of it may be left out.
type Subject struct {
	// Product is an engine, or one of an engine's other brands.
	Product db.Scheme
	Version installed.Version
	// BinDir is the directory of the server's program.
	BinDir string
	Memory bytesize.Size
	CPUs   idset.Set
}

// engine returns the engine of the subject's product, or "" if none was named.
func (s Subject) engine() db.Scheme { return db.SchemeOf(string(s.Product)) }

// ParseCPUs reads a machine's CPUs: their number, or a list.
func ParseCPUs(text string) (idset.Set, error) {
	count, err := strconv.Atoi(text)
	isNumber := err == nil
	switch {
	case isNumber && count >= 1 && count <= idset.MaxID:
		return idset.Parse(fmt.Sprint("0-", count-1))
	case isNumber || text == "":
		return nil, fmt.Errorf("give a number from 1 to %d, or a list", idset.MaxID)
	default:
		return idset.Parse(text)
	}
}

// withBrands lists some engines, each followed by its other brands.
func withBrands(engines []db.Scheme) []db.Scheme {
	var products []db.Scheme
	for _, engine := range engines {
		products = append(products, db.WithBrands([]db.Scheme{engine})...)
	}
	return products
}
