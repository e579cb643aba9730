package benchmarksql

import (
	"math"
	"regexp"
	"strings"
	"time"
)

// readProcedures reads the switch of version 5.1, and that of version 6.
func (p *Props) readProcedures() {
	v := &p.values
	p.Procedures = v.flag(keyStoredProcedures, false)
	application := strings.ToLower(v.word(keyApplication))
	switch {
	case application == "" || application == "generic":
	case strings.HasSuffix(application, "storedproc"):
		p.Procedures = true
	default:
		v.refuse(keyApplication, "Generic, or one that ends in StoredProc")
	}
}

// refuseOtherWork refuses the keys that ask for work which dbdyno does not do.
func (p *Props) refuseOtherWork(action Action) {
	v := &p.values
	if action == Build {
		return
	}
	if percent := v.number(keyRollbacks, 1, 100); percent < 0.9 || percent > 1.1 {
		v.Errorf(v.place(keyRollbacks),
			"%s must be 1: dbdyno rolls back 1%% of New-Orders, as the specification has it", keyRollbacks)
	}
	if v.number(keyRestarts, 0, 100) > 0 {
		v.Errorf(v.place(keyRestarts), "%s must be 0: dbdyno keeps its connections for the whole run", keyRestarts)
	}
	p.refuseRampsInWindow()
}

// refuseRampsInWindow lets a gradual start pass only if the warm-up would hide it, since dbdyno starts all
// terminals at once.
func (p *Props) refuseRampsInWindow() {
	v := &p.values
	ramps := []struct {
		key     key
		minutes float64
	}{
		{keyRampupSUT, v.number(keyRampupSUT, 0, maxMinutes)},
		{keyRampupTerminals, v.number(keyRampupTerminals, 0, maxMinutes)},
		{keyRampupDelay, v.number(keyRampupDelay, 0, maxMinutes) * float64(max(p.Terminals-1, 0)) / 60},
	}
	for _, ramp := range ramps {
		if ramp.minutes > (p.Warmup + time.Millisecond).Minutes() {
			v.Errorf(v.place(ramp.key),
				"%s would still be starting terminals in the measured time, and dbdyno starts all at once;"+
					" set it to 0, or %s to %g or more", ramp.key, keyRampupMins, math.Ceil(100*ramp.minutes)/100)
		}
	}
}

// forTLS matches the keys that someone may have added to protect the connection.
var forTLS = regexp.MustCompile(`(?i)ssl|tls|truststore|keystore`)
