//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaPostgresExample = root + "/examples/kafka-postgres/"

// The table `revenue` has no key, so a window that was written twice shows as two rows; an order counted twice, or not at all, shows in the sums.
func TestKafkaToPostgresWritesEveryRowOnce(t *testing.T) {
	const rounds, ordersInRound, firstWindow = 16, 300, 1_700_000_000
	broker, database := startKafka(t), startPostgres(t)
	broker.createTopic(t, "orders", 3)
	database.sql(t, string(must(os.ReadFile(kafkaPostgresExample+"countries.sql"))(t)))
	env := []string{
		"KAFKA_SERVERS=" + broker.address, "POSTGRES_URL=" + database.jdbcURL() + "?user=" + postgresUser, "POSTGRES_PASSWORD=" + postgresPassword,
		"CHECKPOINTS=" + t.TempDir(), "INTERVAL=0 seconds",
	}
	launch := func(file string) *process {
		return start(t, env, runnerBinary, "run", kafkaPostgresExample+file, "--listen", "off")
	}
	seed := rand.Uint64()
	t.Log("seed", seed)
	dice := rand.New(rand.NewPCG(seed, 0))

	// Each round fills one window, in three parts. The watermark's delay is longer than a part's disorder.
	producer, produced := broker.client(t, kgo.DefaultProduceTopic("orders")), 0
	var want []string
	produce := func(round, part int) {
		code, country := []string{"DE", "FR", "JP"}[part], []string{"Germany", "France", "Japan"}[part]
		var records []*kgo.Record
		window, cents := firstWindow+10*round, 0
		for range ordersInRound / 3 {
			amount, ts := dice.IntN(10000), time.Unix(int64(window+3*part+dice.IntN(3)), 0)
			cents += amount
			records = append(records, kgo.KeyStringRecord(fmt.Sprint(amount),
				fmt.Sprintf(`{"code":%q,"amount":%d.%02d,"ts":%q}`, code, amount/100, amount%100, ts.Format(time.RFC3339))))
		}
		if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
			t.Fatal(err)
		}
		want, produced = append(want, fmt.Sprintf("%d|%s|%d|%d.%02d", window, country, len(records), cents/100, cents%100)), produced+len(records)
	}
	rowsOf := func(table string) string {
		return "SELECT extract(epoch FROM start)::bigint, country, orders, revenue FROM " + table +
			" ORDER BY start, array_position('{Germany,France,Japan}', country)"
	}
	caughtUp := func() { database.await(t, "SELECT sum(orders) FROM revenue_live", fmt.Sprint(produced)) }

	running, skipped := launch("pipeline.yaml"), 0
	for round := range rounds {
		running.await(t, `(?s)query started.*query started`)
		produce(round, 0)
		switch round {
		case rounds / 3:
			database.kill(t)
			produce(round, 1)
			running.await(t, "tried again.*postgres")
			database.start(t)
			caughtUp()
		case 2 * rounds / 3:
			broker.restart(t)
			produce(round, 1)
			caughtUp()
		default:
			produce(round, 1)
		}
		produce(round, 2)
		if round%2 == 0 {
			time.Sleep(time.Duration(dice.IntN(150_000)) * time.Microsecond)
		} else {
			// Aims at the moment between PostgreSQL's commit and the checkpoint's.
			awaitRevenue(t, database, 3*round)
		}
		if err := running.cmd.Process.Kill(); err != nil || running.exitStatus(t) != -1 {
			t.Fatalf("the runner ended by itself in round %d", round)
		}
		skipped += strings.Count(running.log(), "already has this batch")
		running = launch("pipeline.yaml")
	}
	t.Log(skipped, "batches came again after PostgreSQL had committed them")
	closed := len(want)
	produce(rounds+1, 0)
	caughtUp()
	database.await(t, fmt.Sprintf("SELECT count(DISTINCT (start, country)) >= %d FROM revenue", closed), "t")
	if status := running.stop(t); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
	database.expect(t, rowsOf("revenue"), want[:closed]...)
	database.expect(t, rowsOf("revenue_live"), want...)

	// The example's own writer feeds it too.
	writer, running := launch("orders.yaml"), launch("pipeline.yaml")
	database.await(t, "SELECT count(DISTINCT country) FROM revenue_live WHERE start > now() - interval '1 hour'", "3")
	if writer.stop(t) != 0 || running.stop(t) != 0 {
		t.Error("the example did not stop cleanly")
	}
}

// awaitRevenue returns as soon as it can after the table has that many rows.
func awaitRevenue(t *testing.T, database *postgresServer, rows int) {
	database.sql(t, fmt.Sprintf(`SET statement_timeout = %d; DO $$ BEGIN
		WHILE (SELECT count(*) FROM revenue) < %d LOOP PERFORM pg_sleep(0.001); END LOOP; END $$`, patience.Milliseconds(), rows))
}
