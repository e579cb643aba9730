// Package style is the test of the rules for dbdyno's own code that no linter has. CONTRIBUTING.md gives them.
package style
