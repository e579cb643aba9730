package db

// Tunable is a Product that has settings for a diagnosis to point at.
type Tunable interface {
	Tunables() Tunables
}

// Tunables names a product's settings as a sentence would. A field is empty if the product has no such setting.
type Tunables struct {
	// CacheSize sizes the cache of pages.
	CacheSize string
	// LogSize sizes the log between checkpoints.
	LogSize string
	// CheckpointSpread spreads checkpoints over more time.
	CheckpointSpread string
}

// Tunables returns the product's settings for a diagnosis. A product that names none gets PostgreSQL's, as examples.
func (s Scheme) Tunables() Tunables {
	for _, scheme := range []Scheme{s, Postgres} {
		if product, ok := ProductAs[Tunable](scheme); ok {
			return product.Tunables()
		}
	}
	return Tunables{}
}

// MainSettingsLister is a Product with some settings that matter more to a benchmark than the rest.
type MainSettingsLister interface {
	MainSettings() []string
}

// MainSettings lists the settings that a report shows first, of all products together. A derivative thus gets those
// of its base too. A name may come twice.
func MainSettings() []string {
	var names []string
	for _, product := range ProductsAs[MainSettingsLister]() {
		names = append(names, product.MainSettings()...)
	}
	return names
}

// LoginExplainer is a Product whose servers leave something unsaid when they refuse a login.
type LoginExplainer interface {
	Product
	// ExplainLogin returns advice if a refusal looks like one of this product's, and otherwise the empty string.
	// The refusal has its State.
	ExplainLogin(user string, refusal ServerError) string
}

// LoginAdvice asks the products that speak a protocol for advice on a refused login. It asks them all, because a
// server says what it is only after the login.
func LoginAdvice(protocol Scheme, user string, refusal ServerError) string {
	for _, product := range ProductsAs[LoginExplainer]() {
		if product.Identity().Protocol != protocol {
			continue
		}
		if advice := product.ExplainLogin(user, refusal); advice != "" {
			return advice
		}
	}
	return ""
}
