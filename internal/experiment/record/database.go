package record

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// DatabaseFile is beside the result of a trial. The trials of the earliest experiments have none.
const DatabaseFile = "database.json"

// Database is what a trial saw of its database that a result does not hold.
type Database struct {
	Format int `json:"format"`
	// Definitions has each column, index, constraint and trigger of the workload's tables, and each table's options.
	// It is nil if the server would not show them.
	Definitions map[string]string `json:"definitions"`
	// Configured is the settings in a managed server's own file and from SET GLOBAL, and its placement.
	// It is nil for any other database.
	Configured map[string]string `json:"configured"`
}

// ReadDatabase reads the file in a trial's directory. Without one it returns the zero Database.
func ReadDatabase(directory string) (Database, error) {
	database, err := durable.ReadJSON[Database](filepath.Join(directory, DatabaseFile), "a trial's", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return Database{}, nil
	}
	if err != nil {
		return Database{}, err
	}
	return *database, nil
}

// Save stores the file in a trial's directory.
func (d Database) Save(directory string) error {
	return durable.WriteJSON(filepath.Join(directory, DatabaseFile), &d, 0o644)
}
