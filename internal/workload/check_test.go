package workload_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestAnInterruptedCheckLeavesNoQueryRunning(t *testing.T) {
	// Unlike SLEEP, BENCHMARK does not notice that its client has gone.
	endless := []workload.Condition{{Queries: []string{"SELECT n FROM t WHERE BENCHMARK(1e12, n + 1) = 7"}}}

	for _, product := range []testbed.Product{testbed.MariaDB(), testbed.MySQL()} {
		s := newSite(t, testbed.SharedServer(t, product))
		s.Query("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1), (2)")
		ctx, interrupt := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := workload.Check(ctx, s.Database, endless, 1)
			ended <- err
		}()

		s.awaitEndlessQueries("1")
		interrupt()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("%s: the interrupted check gave %v", product.Name, err)
		}
		s.awaitEndlessQueries("0")
	}
}

func (s site) awaitEndlessQueries(count string) {
	s.T.Helper()
	const running = "SELECT COUNT(*) FROM information_schema.processlist" +
		" WHERE info LIKE '%BENCHMARK%' AND id <> CONNECTION_ID()"
	deadline := time.Now().Add(time.Minute)
	for s.Query(running) != count {
		if time.Now().After(deadline) {
			s.T.Fatalf("%s does not have %s such queries", s.Name, count)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
