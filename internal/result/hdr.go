package result

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// compressor is kept because the library's encoder makes one of a megabyte for every histogram, which was most
// of the garbage of a run.
var compressor struct {
	sync.Mutex
	*zlib.Writer
}

// These describe HdrHistogram's V2 encoding.
const (
	wordSizeFlag          = 0x10
	plainHeaderBytes      = 40
	compressedHeaderBytes = 8
	// From this count on, the format's variable-length integers differ from Go's.
	countLimit = 1 << 55
)

// encodeHistogram returns HdrHistogram's compressed V2 encoding, in base 64.
func encodeHistogram(histogram *hdrhistogram.Histogram) (string, error) {
	plain, err := encodePlain(histogram.Export())
	if err != nil {
		return "", err
	}

	buffer := bytes.NewBuffer(make([]byte, compressedHeaderBytes, len(plain)))
	if err := compress(buffer, plain); err != nil {
		return "", err
	}
	compressed := buffer.Bytes()
	binary.BigEndian.PutUint32(compressed, uint32(hdrhistogram.V2CompressedEncodingCookieBase|wordSizeFlag))
	binary.BigEndian.PutUint32(compressed[4:], uint32(len(compressed)-compressedHeaderBytes))
	return base64.StdEncoding.EncodeToString(compressed), nil
}

// encodePlain writes a run of empty buckets as one negative number, and leaves the last such run out.
func encodePlain(snapshot *hdrhistogram.Snapshot) ([]byte, error) {
	plain := binary.BigEndian.AppendUint32(nil, uint32(hdrhistogram.V2EncodingCookieBase|wordSizeFlag))
	plain = binary.BigEndian.AppendUint64(plain, 0) // the length of the counts, and their offset
	plain = binary.BigEndian.AppendUint32(plain, uint32(snapshot.SignificantFigures))
	plain = binary.BigEndian.AppendUint64(plain, uint64(snapshot.LowestTrackableValue))
	plain = binary.BigEndian.AppendUint64(plain, uint64(snapshot.HighestTrackableValue))
	plain = binary.BigEndian.AppendUint64(plain, math.Float64bits(1)) // the ratio of values to stored integers

	var zeros int64
	for _, count := range snapshot.Counts {
		if count == 0 {
			zeros++
			continue
		}
		if count >= countLimit {
			return nil, errors.New("a count is too large to store")
		}
		if zeros > 0 {
			plain = binary.AppendVarint(plain, -zeros)
			zeros = 0
		}
		plain = binary.AppendVarint(plain, count)
	}
	binary.BigEndian.PutUint32(plain[4:], uint32(len(plain)-plainHeaderBytes))
	return plain, nil
}

func compress(to *bytes.Buffer, plain []byte) error {
	compressor.Lock()
	defer compressor.Unlock()
	if compressor.Writer == nil {
		writer, err := zlib.NewWriterLevel(to, zlib.BestSpeed)
		if err != nil {
			return err
		}
		compressor.Writer = writer
	}

	compressor.Reset(to)
	_, err := compressor.Write(plain)
	return errors.Join(err, compressor.Close())
}
