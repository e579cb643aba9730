package db

import "strings"

// ParseSwitch reads the value of a parameter that is on or off. ok is false for any other word.
func ParseSwitch(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		return true, true
	case "off", "false", "no", "0":
		return false, true
	default:
		return false, false
	}
}
