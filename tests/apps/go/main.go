// Orders to invoices with franz-go. Each switch is a style or a mistake.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

var ctx = context.Background()

func on(name string) bool { return slices.Contains(os.Args[1:], name) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func options(more ...kgo.Opt) []kgo.Opt {
	return append(more,
		kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")...),
		kgo.ConsumerGroup("billing"),
		kgo.ConsumeTopics("orders"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.DefaultProduceTopic("invoices"),
	)
}

// Two lines for each order, under random keys.
func invoices(orders []*kgo.Record) (lines []*kgo.Record) {
	for _, order := range orders {
		for _, item := range []string{"goods", "shipping"} {
			value := fmt.Sprintf(`{"order":%s,"item":%q}`, order.Value, item)
			lines = append(lines, kgo.KeyStringRecord(rand.Text(), value))
		}
	}
	return lines
}

func transactional() {
	session := must(kgo.NewGroupTransactSession(options(kgo.TransactionalID("billing"))...))
	for {
		orders := session.PollFetches(ctx).Records()
		must(0, session.Begin())
		err := session.ProduceSync(ctx, invoices(orders)...).FirstErr()
		must(session.End(ctx, kgo.TransactionEndTry(err == nil || on("ignore-send-errors"))))
	}
}

func plain() {
	client := must(kgo.NewClient(options(kgo.DisableAutoCommit())...))
	for {
		orders := client.PollFetches(ctx).Records()
		if on("at-most-once") {
			must(0, client.CommitRecords(ctx, orders...))
		}
		must(0, client.ProduceSync(ctx, invoices(orders)...).FirstErr())
		if on("at-least-once") {
			must(0, client.CommitRecords(ctx, orders...))
		}
	}
}

func main() {
	if on("at-most-once") || on("at-least-once") {
		plain()
	} else {
		transactional()
	}
}
