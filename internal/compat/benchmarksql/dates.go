package benchmarksql

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// dateLayouts has Go's layouts for the letters that may follow %t in Java's Formatter.
var dateLayouts = map[byte]string{
	'Y': "2006", 'y': "06",
	'm': "01", 'B': "January", 'b': "Jan", 'h': "Jan",
	'd': "02", 'e': "2", 'j': "002", 'A': "Monday", 'a': "Mon",
	'H': "15", 'I': "03", 'l': "3", 'M': "04", 'S': "05", 'p': "pm",
	'z': "-0700", 'Z': "MST",
	'R': "15:04", 'T': "15:04:05", 'r': "03:04:05 PM",
	'D': "01/02/06", 'F': "2006-01-02", 'c': "Mon Jan 02 15:04:05 MST 2006",
}

// expandDates fills in the fields of the form %tY.
func expandDates(pattern string, now time.Time) (string, error) {
	parts := strings.Split(pattern, "%t")
	for i := 1; i < len(parts); i++ {
		letter := byte(' ')
		if parts[i] != "" {
			letter = parts[i][0]
		}
		field := dateField(letter, now)
		if field == "" {
			return "", fmt.Errorf("%%t is followed by %q, which is not a field of a date such as Y, m, d, H, M or S",
				letter)
		}
		parts[i] = field + parts[i][1:]
	}
	return strings.Join(parts, ""), nil
}

// dateField returns "" for a letter that Java does not know.
func dateField(letter byte, now time.Time) string {
	switch letter {
	case 'C':
		return fmt.Sprintf("%02d", now.Year()/100)
	case 'k':
		return strconv.Itoa(now.Hour())
	case 'L':
		return fmt.Sprintf("%03d", now.Nanosecond()/1e6)
	case 'N':
		return fmt.Sprintf("%09d", now.Nanosecond())
	case 's':
		return strconv.FormatInt(now.Unix(), 10)
	case 'Q':
		return strconv.FormatInt(now.UnixMilli(), 10)
	default:
		return now.Format(dateLayouts[letter])
	}
}
