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

const labelStart, labelForm = "dbdyno.format=", "%d table_size=%d seed=%d rand_type=%s auto_inc=%t layout=%s "

func labelOf(spec workload.Spec) label {
	l := label{dataFormat, spec.Size.TableSize, spec.Seed, "", !spec.Layout.NoSequence, workload.LayoutDigest(spec.Layout)}
	if spec.Keys != nil {
		l.keys = spec.Keys.Type
	}
	return l
}

func (l label) String() string {
	return strings.TrimSpace(labelStart + fmt.Sprintf(labelForm, l.format, l.rows, l.seed, l.keys, l.autoInc, l.layout))
}

func parseLabel(comment string) (l label, err error) {
	_, text, found := strings.Cut(comment, labelStart)
	if !found {
		return l, nil
	}
	_, err = fmt.Sscanf(text+" ", labelForm, &l.format, &l.rows, &l.seed, &l.keys, &l.autoInc, &l.layout)
	if l.format > dataFormat {
		return l, fmt.Errorf("has format %d, and this dbdyno reads up to %d; use a newer one", l.format, dataFormat)
	}
	if err != nil {
		return l, fmt.Errorf("has a comment that dbdyno cannot read: %w", err)
	}
	return l, nil
}
