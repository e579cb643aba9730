package db_test

import (
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
)
