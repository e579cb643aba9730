// Package witness holds the tests in which a vendor's own driver bears out dbdyno's stand-ins. It is a module of its
// own, so that those drivers and their dependencies stay out of dbdyno's go.mod.
package witness
