package orders

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAFencedProducerCannotCommit(t *testing.T) {
	kafka := startCluster(t, "--topic=orders")
	producer, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(kafka.Bootstrap, ",")...),
		kgo.TransactionalID("shop"),
	)
	must(t, err)
	defer producer.Close()
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("one")}).FirstErr())

	kafka.control(t, "fence", map[string]any{"transactional-id": "shop"})

	if err := producer.EndTransaction(t.Context(), kgo.TryCommit); !errors.Is(err, kerr.ProducerFenced) {
		t.Fatalf("expected PRODUCER_FENCED, got %v", err)
	}
}
