package benchmarksql

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// partialSuffix ends the name of a file until all files are whole.
const partialSuffix = ".dbdyno-partial"

// oneSet is the workload whose rows go into the files.
func oneSet() *tpcc.Workload { return tpcc.New(tpcc.Options{Tables: 1}) }

// CSVFiles names the files that WriteCSV makes. The location is a prefix, and a directory only with a slash.
func (p *Props) CSVFiles() []string {
	var paths []string
	for _, table := range oneSet().Tables(1, workload.Spec{}) {
		paths = append(paths, p.FileLocation+table.Name+".csv")
	}
	return paths
}

// WriteCSV writes a load's rows to a file for each table, and returns their number. The files get their
// names once all are whole, and replace others only if the request says so.
func (p *Props) WriteCSV(ctx context.Context, request workload.Request) (int64, error) {
	paths := p.CSVFiles()
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !request.Replace {
			return 0, usage.Errorf("%s exists; pass %v to overwrite it", path, option.Replace)
		}
	}

	rows, err := p.writePartialFiles(ctx, paths, request)
	for _, path := range paths {
		if err == nil {
			err = os.Rename(path+partialSuffix, path)
		}
		if err != nil {
			_ = os.Remove(path + partialSuffix)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("write to the %s: %w", keyFileLocation, err)
	}
	return rows, nil
}

// writePartialFiles writes all tables at once.
func (p *Props) writePartialFiles(ctx context.Context, paths []string, request workload.Request) (int64, error) {
	w := oneSet()
	chunks := slices.AppendSeq(w.CompletionRows(request.Spec), w.Chunks(request.Spec))
	chunksOf := map[string][]workload.Chunk{}
	for _, chunk := range chunks {
		request.Progress.TotalRows.Add(chunk.Estimate)
		chunksOf[chunk.Table.Name] = append(chunksOf[chunk.Table.Name], chunk)
	}

	counts := make([]int64, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	for i, table := range w.Tables(1, request.Spec) {
		group.Go(func() (err error) {
			counts[i], err = p.writeTable(ctx, paths[i]+partialSuffix, chunksOf[table.Name], request.Progress)
			return err
		})
	}
	err := group.Wait()
	var rows int64
	for _, count := range counts {
		rows += count
	}
	return rows, err
}

func (p *Props) writeTable(
	ctx context.Context, path string, chunks []workload.Chunk, progress *workload.Progress,
) (rows int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	out := bufio.NewWriterSize(file, 256<<10)
	for _, chunk := range chunks {
		for row := range chunk.Rows {
			_, _ = out.Write(p.appendRow(out.AvailableBuffer(), row)) // Flush reports a failure
			rows++
		}
		progress.Rows.Add(chunk.Estimate)
		if err := errors.Join(out.Flush(), ctx.Err()); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// appendRow quotes nothing, since generated text has only letters and digits.
func (p *Props) appendRow(line []byte, row []db.Value) []byte {
	for _, value := range row {
		if value.Kind == db.KindNull {
			line = append(line, p.CSVNull...)
		}
		line = append(value.AppendText(line), ',')
	}
	line[len(line)-1] = '\n'
	return line
}
