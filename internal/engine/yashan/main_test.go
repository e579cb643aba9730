package yashan_test

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
