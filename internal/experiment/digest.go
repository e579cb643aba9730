package experiment

import (
	"crypto/sha256"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
)

// Digests stand for what a setup takes from files, so that a sweep is not resumed with others. The first is the one
// to store. It has only the fingerprint of a hidden value, since the value could be guessed from a digest of it.
// The second is what a record with the Syntax 0 has.
func (s *Setup) Digests() (digest string, formers []string) {
	digest = s.digest(func(name, value string) string {
		if db.RedactSetting(name, value) != value {
			return record.Fingerprint(value)
		}
		return value
	})
	former := s.digest(func(name, value string) string {
		if db.LooksSecret(name, value) {
			return record.Hidden
		}
		return value
	})
	return digest, []string{former}
}

func (s *Setup) digest(standIn func(name, value string) string) string {
	if len(s.Variation.Settings)+len(s.Host) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, setting := range s.Variation.Settings {
		_, _ = fmt.Fprintln(sum, setting.Key, standIn(setting.Key, setting.Value))
	}
	for _, change := range s.Host {
		_, _ = fmt.Fprintln(sum, change.Key, change.To)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}
