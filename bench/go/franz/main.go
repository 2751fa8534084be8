// Command franz commits one-record transactions with franz-go for a while, and prints how many
// it committed, the last offset, and how many a second. The first one is not timed.
//
//	franz BOOTSTRAP TOPIC DURATION NEWEST_API_VERSIONS
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func main() {
	duration, err := time.ParseDuration(os.Args[3])
	check(err)
	// Not every server refuses too new an ApiVersions request in a way that franz-go can read.
	newest, err := strconv.ParseInt(os.Args[4], 10, 16)
	check(err)
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), int16(newest))
	client, err := kgo.NewClient(
		kgo.MaxVersions(versions),
		kgo.SeedBrokers(strings.Split(os.Args[1], ",")...),
		kgo.DefaultProduceTopic(os.Args[2]),
		kgo.TransactionalID(os.Args[2]),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
	)
	check(err)
	ctx, cancel := context.WithTimeout(context.Background(), duration+10*time.Second)
	defer cancel()

	last := commit(ctx, client)
	started, timed := time.Now(), 0
	for ; time.Since(started) < duration; timed++ {
		last = commit(ctx, client)
	}
	fmt.Printf("[%d,%d,%f]\n", timed+1, last, float64(timed)/time.Since(started).Seconds())
}

// commit returns the offset of its record.
func commit(ctx context.Context, client *kgo.Client) int64 {
	record := kgo.SliceRecord(make([]byte, 100))
	check(client.BeginTransaction())
	check(client.ProduceSync(ctx, record).FirstErr())
	check(client.EndTransaction(ctx, kgo.TryCommit))
	return record.Offset
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
