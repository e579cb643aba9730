package db

import (
	"slices"
	"strings"
)

// Scheme names a product. It is the part of a database URL before the colon.
type Scheme string

// The wire protocols that dbdyno speaks, each under the scheme of the product that defines it.
// Compare them with Scheme.Protocol.
const (
	SQLite   Scheme = "sqlite"
	Postgres Scheme = "postgres"
	MySQL    Scheme = "mysql"
)

// Product is a database product, which a package below engine provides and engine/all lists.
//
// A Product has further methods for whatever else it supports. Each frame declares the interface that it needs, such
// as engine.Provider, and finds the product that has it with ProductAs.
type Product interface {
	Identity() Identity
}

// Identity is how URLs and messages name a product.
type Identity struct {
	Scheme Scheme
	// Title is its name in a sentence.
	Title string
	// Brands are other products that --engine and URLs may name in its place.
	Brands []Scheme
	// Spellings are other words for it in URLs.
	Spellings []Scheme
	// Protocol is the scheme of the product whose protocol it speaks, which may be its own.
	Protocol Scheme
	// Embedded is true if it runs inside dbdyno, and false for a server.
	Embedded bool
	// Port is where its servers listen by default.
	Port int
	// OnlyIsolation is the level of all its transactions, or empty if a session can choose.
	OnlyIsolation Isolation
	// ExtendsLogin is true if its servers ask for ways to log in that the protocol's own product lacks.
	ExtendsLogin bool
}

var products []Product

// RegisterProducts adds products to the list. Only package engine/all calls it, while the program starts.
func RegisterProducts(list ...Product) {
	products = append(products, list...)
	for _, product := range list {
		if lister, ok := product.(HarmlessLister); ok {
			harmless.add(lister.Harmless())
		}
	}
}

// ProductAs returns the product of a scheme, if there is one and it has the methods of T.
func ProductAs[T any](scheme Scheme) (T, bool) {
	for _, product := range products {
		if product.Identity().Scheme == scheme {
			provider, provides := product.(T)
			return provider, provides
		}
	}
	var none T
	return none, false
}

// SchemesWith lists the products that have the methods of T.
func SchemesWith[T any]() []Scheme {
	var schemes []Scheme
	for _, product := range products {
		if _, provides := product.(T); provides {
			schemes = append(schemes, product.Identity().Scheme)
		}
	}
	return schemes
}

// Servers lists the products that are servers.
func Servers() []Scheme { return slices.DeleteFunc(SchemesWith[Product](), Scheme.IsEmbedded) }

// ProductNames lists the products, and then their other brands.
func ProductNames() []Scheme { return WithBrands(SchemesWith[Product]()) }

// WithBrands returns some products, and then their other brands.
func WithBrands(schemes []Scheme) []Scheme {
	names := slices.Clone(schemes)
	for _, scheme := range schemes {
		names = append(names, scheme.identity().Brands...)
	}
	return names
}

// SchemeOf reads a scheme, or another name for one.
func SchemeOf(text string) Scheme {
	name := Scheme(strings.ToLower(text))
	for _, product := range products {
		identity := product.Identity()
		if slices.Contains(identity.Brands, name) || slices.Contains(identity.Spellings, name) {
			return identity.Scheme
		}
	}
	return name
}

// identity makes an Identity up for a scheme that no product has, such as one in a result of a later version.
func (s Scheme) identity() Identity {
	if product, known := ProductAs[Product](s); known {
		return product.Identity()
	}
	return Identity{Scheme: s, Title: string(s), Protocol: s}
}

// Protocol returns the scheme of the product whose protocol this one speaks.
func (s Scheme) Protocol() Scheme { return s.identity().Protocol }

// Title returns the product's name in a sentence.
func (s Scheme) Title() string { return s.identity().Title }

// IsEmbedded reports whether the product runs inside dbdyno.
func (s Scheme) IsEmbedded() bool { return s.identity().Embedded }

// DefaultPort returns the port on which the product's servers listen by default, or 0 if there is none.
func (s Scheme) DefaultPort() int { return s.identity().Port }

// OnlyIsolation returns the level of all the product's transactions, or the empty string if a session can choose.
func (s Scheme) OnlyIsolation() Isolation { return s.identity().OnlyIsolation }

// ExtendsLogin reports whether the product's servers ask for ways to log in that the protocol's own product lacks.
func (s Scheme) ExtendsLogin() bool { return s.identity().ExtendsLogin }

// ProductsAs returns the products that have the methods of T.
func ProductsAs[T any]() []T {
	var providers []T
	for _, product := range products {
		if provider, ok := product.(T); ok {
			providers = append(providers, provider)
		}
	}
	return providers
}
