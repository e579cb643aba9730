package sysbench

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// dataFormat is the version of the loaded tables.
const dataFormat = 1

// label describes a load in the comment of each table. A table of its own would outlive sysbench's cleanup,
// and then describe what sysbench prepares next.
type label struct {
	format  int // 0 for a table that has no label
	rows    int
	seed    uint64
	keys    result.Distribution
	autoInc bool
	layout  string
}

// A label is labelPrefix, followed by its fields in labelFormat.
const (
	labelPrefix = "dbdyno.format="
	labelFormat = "%d table_size=%d seed=%d rand_type=%s auto_inc=%t layout=%s "
)

func labelOf(spec workload.Spec) label {
	l := label{
		format:  dataFormat,
		rows:    spec.Size.TableSize,
		seed:    spec.Seed,
		autoInc: !spec.Layout.NoSequence,
		layout:  workload.LayoutDigest(spec.Layout),
	}
	if spec.Keys != nil {
		l.keys = spec.Keys.Type
	}
	return l
}

func (l label) exists() bool { return l.format > 0 }

func (l label) String() string {
	fields := fmt.Sprintf(labelFormat, l.format, l.rows, l.seed, l.keys, l.autoInc, l.layout)
	return strings.TrimSpace(labelPrefix + fields)
}

// parseLabel returns the zero label if the comment has none. The text of its error follows the table's name.
func parseLabel(comment string) (label, error) {
	_, fields, found := strings.Cut(comment, labelPrefix)
	if !found {
		return label{}, nil
	}

	var l label
	_, err := fmt.Sscanf(fields+" ", labelFormat, &l.format, &l.rows, &l.seed, &l.keys, &l.autoInc, &l.layout)
	if l.format > dataFormat {
		return label{}, fmt.Errorf("has format %d, and this dbdyno reads up to %d; use a newer one",
			l.format, dataFormat)
	}
	if err != nil {
		return label{}, fmt.Errorf("has a comment that dbdyno cannot read: %w", err)
	}
	return l, nil
}
