package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var franzCodecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

var franzIsolation = map[string]kgo.IsolationLevel{
	"read_committed":   kgo.ReadCommitted(),
	"read_uncommitted": kgo.ReadUncommitted(),
}

type franzDriver struct {
	client *kgo.Client
	// Only for an instance that both consumes and produces.
	session    *kgo.GroupTransactSession
	partitions atomic.Int64
}

func (d *franzDriver) open(options map[string]string) (err error) {
	settings := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(options["bootstrap"], ",")...),
		kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelInfo, nil)),
	}
	produces, consumes := options["id"] != "", options["group"] != ""
	if produces {
		settings = append(settings,
			kgo.TransactionalID(options["id"]),
			kgo.ProducerBatchCompression(franzCodecs[options["codec"]]),
			kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	if consumes {
		settings = append(settings,
			kgo.ConsumerGroup(options["group"]),
			kgo.ConsumeTopics(options["topic"]),
			kgo.FetchIsolationLevel(franzIsolation[options["isolation"]]),
			kgo.DisableAutoCommit(),
			kgo.OnPartitionsAssigned(d.count(options["topic"], +1)),
			kgo.OnPartitionsRevoked(d.count(options["topic"], -1)))
	}
	if options["protocol"] == "consumer" {
		settings = append(settings, kgo.ServerSideBalancer())
	}
	if produces && consumes {
		if d.session, err = kgo.NewGroupTransactSession(settings...); err == nil {
			d.client = d.session.Client()
		}
	} else {
		d.client, err = kgo.NewClient(settings...)
	}
	if err == nil && produces {
		_, _, err = d.client.ProducerID(context.Background())
	}
	return err
}

func (d *franzDriver) count(topic string, sign int) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, changed map[string][]int32) {
		d.partitions.Add(int64(sign * len(changed[topic])))
	}
}

func (d *franzDriver) create(name string, partitions int32, replicas int16) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{
		{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas},
	}
	response, err := request.RequestWith(context.Background(), d.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func (d *franzDriver) begin() error {
	if d.session != nil {
		return d.session.Begin()
	}
	return d.client.BeginTransaction()
}

func (d *franzDriver) commit() (bool, error) {
	return d.end(kgo.TryCommit)
}

func (d *franzDriver) abort() error {
	_, err := d.end(kgo.TryAbort)
	return err
}

func (d *franzDriver) end(ending kgo.TransactionEndTry) (bool, error) {
	if d.session != nil {
		committed, err := d.session.End(context.Background(), ending)
		return committed && err == nil, err
	}
	err := d.client.EndTransaction(context.Background(), ending)
	return err == nil, err
}

func (d *franzDriver) send(topic string, partition int32, value string) (int64, error) {
	record := &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	err := d.client.ProduceSync(context.Background(), record).FirstErr()
	return record.Offset, err
}

// The session commits the offsets of whatever was polled, as the transaction ends.
func (d *franzDriver) stage(int32, int64) error {
	return nil
}

func (d *franzDriver) poll() (records []string, err error) {
	brief, cancel := context.WithTimeout(context.Background(), pollTime)
	defer cancel()
	fetches := d.client.PollFetches(brief)
	for record := range fetches.RecordsAll() {
		records = append(records, describe(record.Partition, record.Offset, record.Value))
	}
	if err = fetches.Err(); errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return records, err
}

func (d *franzDriver) assigned() int {
	return int(d.partitions.Load())
}

func (d *franzDriver) close() {
	if d.client != nil {
		d.client.Close()
	}
}
