package measure

import "github.com/dbdyno/dbdyno/internal/result"

// Observer follows a run.
type Observer interface {
	// Started is called when all terminals are connected.
	Started(r *result.Result)
	// Interval is called as each interval ends. The interval is valid during the call only.
	Interval(interval *result.Interval)
	// Checking is called before the data is checked.
	Checking()
}

// SampleObserver is an Observer that also follows the monitoring.
type SampleObserver interface {
	Sample(sample *result.Sample)
}

// StoreObserver is an Observer that is also told of the first failure to store the result.
type StoreObserver interface {
	NotStored(cause error)
}

// Observers passes each call on to several observers.
type Observers []Observer

// Started implements Observer.
func (all Observers) Started(r *result.Result) {
	for _, observer := range all {
		observer.Started(r)
	}
}

// Interval implements Observer.
func (all Observers) Interval(interval *result.Interval) {
	for _, observer := range all {
		observer.Interval(interval)
	}
}

// Checking implements Observer.
func (all Observers) Checking() {
	for _, observer := range all {
		observer.Checking()
	}
}

// NotStored implements StoreObserver.
func (all Observers) NotStored(cause error) {
	for _, observer := range all {
		if observer, ok := observer.(StoreObserver); ok {
			observer.NotStored(cause)
		}
	}
}

// Sample implements SampleObserver.
func (all Observers) Sample(sample *result.Sample) {
	for _, observer := range all {
		if observer, ok := observer.(SampleObserver); ok {
			observer.Sample(sample)
		}
	}
}
