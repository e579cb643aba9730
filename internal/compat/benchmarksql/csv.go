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
	"github.com/dbdyno/dbdyno/internal/workload"
)

// CSVFiles names the files that WriteCSV makes. The location is a prefix, and a directory only with a slash.
func (p *Props) CSVFiles(w workload.Workload) (paths []string) {
	for _, table := range w.Tables(1, workload.Spec{}) {
		paths = append(paths, p.FileLocation+table.Name+".csv")
	}
	return paths
}

// WriteCSV writes a load's rows to a file for each table, and returns their number. The files get their
// names once all are whole, and replace others only if the request says so.
func (p *Props) WriteCSV(ctx context.Context, w workload.Workload, request workload.Request) (rows int64, err error) {
	const partial = ".dbdyno-partial"
	paths, spec := p.CSVFiles(w), request.Spec
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !request.Replace {
			return 0, usage.Mark(fmt.Errorf("%s exists; pass --replace to overwrite it", path))
		}
	}
	chunks := slices.AppendSeq(w.CompletionRows(spec), w.Chunks(spec))
	for _, chunk := range chunks {
		request.Progress.TotalRows.Add(chunk.Estimate)
	}
	counts := make([]int64, len(paths))
	group, writing := errgroup.WithContext(ctx)
	for i, table := range w.Tables(1, spec) {
		own := slices.DeleteFunc(slices.Clone(chunks), func(c workload.Chunk) bool { return c.Table.Name != table.Name })
		group.Go(func() (err error) {
			counts[i], err = p.writeTable(writing, paths[i]+partial, own, request.Progress)
			return err
		})
	}
	err = group.Wait()
	for i, path := range paths {
		if rows += counts[i]; err == nil {
			err = os.Rename(path+partial, path)
		}
		if err != nil {
			_ = os.Remove(path + partial)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("write to the %s: %w", keyFileLocation, err)
	}
	return rows, nil
}

// writeTable quotes nothing, since generated text has only letters and digits.
func (p *Props) writeTable(ctx context.Context, path string, chunks []workload.Chunk, progress *workload.Progress) (rows int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(file, 256<<10)
	for i := 0; i < len(chunks) && err == nil; i++ {
		for row := range chunks[i].Rows {
			line := out.AvailableBuffer()
			for _, value := range row {
				if value.Kind == db.KindNull {
					line = append(line, p.CSVNull...)
				}
				line = append(value.AppendText(line), ',')
			}
			line[len(line)-1] = '\n'
			_, _ = out.Write(line) // Flush reports it
			rows++
		}
		progress.Rows.Add(chunks[i].Estimate)
		err = errors.Join(out.Flush(), ctx.Err())
	}
	return rows, errors.Join(err, file.Close())
}
