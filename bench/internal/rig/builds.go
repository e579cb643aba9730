package rig

import "flag"

// Build is a binary of dbdyno, with the name that it has in tables.
type Build struct{ Name, Binary string }

// Builds is the dbdyno that is measured, and perhaps an earlier one to compare it with.
type Builds struct{ Current, Before Build }

// AddFlags defines -dbdyno and -before.
func (b *Builds) AddFlags() {
	b.Current.Name = "dbdyno"
	b.Before.Name = "earlier dbdyno"
	flag.StringVar(&b.Current.Binary, "dbdyno", "", "dbdyno's `binary`")
	flag.StringVar(&b.Before.Binary, "before", "", "the `binary` of an earlier dbdyno, to compare with")
}

// Resolve makes the paths absolute, and fails if a binary is not there.
func (b *Builds) Resolve() error {
	if b.Before.Binary == "" {
		return ResolvePrograms(&b.Current.Binary)
	}
	return ResolvePrograms(&b.Current.Binary, &b.Before.Binary)
}

// All returns the builds that were given.
func (b *Builds) All() []Build {
	if b.Before.Binary == "" {
		return []Build{b.Current}
	}
	return []Build{b.Current, b.Before}
}

// Command returns a command line of the build.
func (b Build) Command(args ...string) []string { return append([]string{b.Binary}, args...) }
