package plan

import (
	"bytes"
	"path/filepath"
)

// IsSaved reports whether a file's content is a plan as dbdyno writes them. A plan with wrong knobs still counts.
func IsSaved(content []byte) bool {
	if !bytes.HasPrefix(content, []byte("{\n  \"format\": ")) {
		return false
	}
	_, err := decode(string(content))
	return err == nil
}

// ExportedIn returns the files that an earlier export wrote in a directory, going by the plan that it left there.
func ExportedIn(directory, program string) []Exported {
	earlier, err := Read(filepath.Join(directory, exportedPlanName))
	if err != nil {
		return nil
	}
	files, _ := earlier.Export(program) // a plan that was read as JSON can be written as JSON
	return files
}
