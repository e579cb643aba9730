package benchmarksql

// Unused is for the verbs that have not moved to ApplyProps.
func (p *Props) Unused(loads bool) error { return p.remarkOnUnusedKeys(loads) }
