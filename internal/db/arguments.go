package db

import "sync"

// longList has room for the arguments of the largest batch of a built-in workload. More only cost an allocation.
type longList [512]Value

var longLists = sync.Pool{New: func() any { return new(longList) }}

// argumentStore keeps the arguments of queued calls. For long lists it borrows memory, which is then shared by the
// terminals of a core, and likely to be in its cache.
type argumentStore struct {
	values   []Value
	own      []Value // what values was, while it is in borrowed
	borrowed *longList
}

// keep returns a copy of some arguments. Those that were appended to spare are in their place already.
func (a *argumentStore) keep(args []Value) []Value {
	start := len(a.values)
	a.values = append(a.values, args...)
	return a.values[start:]
}

// spare returns an empty list, where the next arguments will be kept.
func (a *argumentStore) spare() []Value {
	if a.borrowed == nil {
		a.borrowed = longLists.Get().(*longList)
		a.own = a.values
		a.values = a.borrowed[:0]
	}
	return a.values[len(a.values):]
}

// release forgets all arguments.
func (a *argumentStore) release() {
	if a.borrowed != nil {
		longLists.Put(a.borrowed)
		a.borrowed = nil
		a.values = a.own
	}
	a.values = a.values[:0]
}
