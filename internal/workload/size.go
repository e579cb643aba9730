package workload

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Size is how much data a workload has. Its form is part of the stored format.
type Size = result.Size

// The bounds and defaults of the fields of a Size, for commands that take a size without a workload.
const (
	MaxWarehouses = 1_000_000
	// MaxTableSize keeps ids within 32 bits.
	MaxTableSize     = math.MaxInt32
	DefaultTableSize = 10_000
)

// DataSize estimates the disk space that data of a size takes on any of the servers.
func DataSize(size Size) bytesize.Size {
	for _, definition := range definitions {
		if definition.SetBytes == nil {
			continue
		}
		if bytes := definition.SetBytes(size); bytes > 0 {
			return bytesize.Size(size.Sets()) * bytes
		}
	}
	return 0
}

// PlannedDataSize is DataSize for a size that a user gave without a workload. Tables alone have the default rows.
func PlannedDataSize(size Size) bytesize.Size {
	if size.Tables > 0 && size == (Size{Tables: size.Tables}) {
		size.TableSize = DefaultTableSize
	}
	return DataSize(size)
}
