package server_test

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/server"
)

// A trait that a driver forgets is zero, and package server would then wait for ever, send no signal or panic.
func TestEveryDriverHasTheTraitsThatAllServersNeed(t *testing.T) {
	if len(server.Engines()) == 0 {
		t.Fatal("no product has a driver")
	}
	for _, product := range server.Engines() {
		traits := server.TraitsOf(product)
		isSet := map[string]bool{
			"Login.User":             traits.Login.User != "",
			"Login.Database":         traits.Login.Database != "",
			"Login.MaxRefusals":      traits.Login.MaxRefusals > 0,
			"Login.ClientsQuery":     traits.Login.ClientsQuery != "",
			"Process.ShutdownSignal": traits.Process.ShutdownSignal != 0,
			"Process.KillSignal":     traits.Process.KillSignal != 0,
			"Settings.File":          traits.Settings.File != "",
			"Settings.Syntax":        traits.Settings.Syntax != "",
			"Settings.Reserved":      len(traits.Settings.Reserved) > 0,
			"Settings.PageCache":     traits.Settings.PageCache != nil,
		}
		for name, set := range isSet {
			if !set {
				t.Errorf("%s lacks the trait %s", product, name)
			}
		}
	}
}

func TestThePageCacheIsReadInEachProductsUnits(t *testing.T) {
	cases := []struct {
		key, value string
		want       bytesize.Size
	}{
		{key: "shared_buffers", value: "2GB", want: 2 * bytesize.GB},
		{key: "shared_buffers", value: "16384"}, // which counts pages
		{key: "innodb-buffer-pool-size", value: "134217728", want: 128 * bytesize.MB},
		{key: "innodb_buffer_pool_size", value: "3G", want: 3 * bytesize.GB},
		{key: "memory_limit", value: "6G", want: 6 * bytesize.GB},
	}
	for _, c := range cases {
		settings := server.Settings{server.NewSetting(c.key, c.value, "")}
		if got := settings.PageCache(); got != c.want {
			t.Errorf("%s = %s gives %s, want %s", c.key, c.value, got, c.want)
		}
	}
}
