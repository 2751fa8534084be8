package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

type saramaDriver struct {
	version    sarama.KafkaVersion
	options    map[string]string
	brokers    []string
	config     *sarama.Config
	producer   sarama.SyncProducer
	group      sarama.ConsumerGroup
	partitions atomic.Int64
	deliveries chan saramaDelivery
	polled     *saramaDelivery
}

// A delivery blocks its claim, and with it any rebalance, until done is closed.
type saramaDelivery struct {
	record string
	member *sarama.ConsumerGroupMetadata
	done   chan struct{}
}

func init() {
	sarama.Logger = log.Default()
}

func (d *saramaDriver) open(options map[string]string) (err error) {
	d.options, d.brokers = options, strings.Split(options["bootstrap"], ",")
	d.config = sarama.NewConfig()
	d.config.Version = d.version
	if options["id"] != "" {
		err = d.openProducer(*d.config)
	}
	if err == nil && options["group"] != "" {
		err = d.openGroup(*d.config)
	}
	return err
}

func (d *saramaDriver) openProducer(config sarama.Config) (err error) {
	config.Producer.Transaction.ID = d.options["id"]
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Net.MaxOpenRequests = 1
	if err = config.Producer.Compression.UnmarshalText([]byte(d.options["codec"])); err == nil {
		d.producer, err = sarama.NewSyncProducer(d.brokers, &config)
	}
	return err
}

func (d *saramaDriver) openGroup(config sarama.Config) (err error) {
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	if d.options["isolation"] == "read_committed" {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}
	if d.group, err = sarama.NewConsumerGroup(d.brokers, d.options["group"], &config); err != nil {
		return err
	}
	d.deliveries = make(chan saramaDelivery)
	go func() {
		// Consume returns at each rebalance.
		var err error
		for !errors.Is(err, sarama.ErrClosedConsumerGroup) {
			err = d.group.Consume(context.Background(), []string{d.options["topic"]}, d)
		}
	}()
	return nil
}

func (d *saramaDriver) Setup(session sarama.ConsumerGroupSession) error {
	d.partitions.Store(int64(len(session.Claims()[d.options["topic"]])))
	return nil
}

func (d *saramaDriver) Cleanup(sarama.ConsumerGroupSession) error {
	return nil
}

func (d *saramaDriver) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	member := sarama.NewConsumerGroupMetadataFromSession(session, d.options["group"], nil)
	for message := range claim.Messages() {
		record := describe(message.Partition, message.Offset, message.Value)
		delivery := saramaDelivery{record, member, make(chan struct{})}
		select {
		case d.deliveries <- delivery:
			<-delivery.done
		case <-session.Context().Done():
			return nil
		}
	}
	return nil
}

func (d *saramaDriver) create(topic string, partitions int32, replicas int16) error {
	admin, err := sarama.NewClusterAdmin(d.brokers, d.config)
	if err != nil {
		return err
	}
	defer admin.Close()
	detail := sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: replicas}
	return admin.CreateTopic(topic, &detail, false)
}

func (d *saramaDriver) begin() error {
	return d.producer.BeginTxn()
}

func (d *saramaDriver) commit() (bool, error) {
	err := d.producer.CommitTxn()
	return err == nil, err
}

func (d *saramaDriver) abort() error {
	return d.producer.AbortTxn()
}

func (d *saramaDriver) send(topic string, partition int32, value string) (int64, error) {
	message := sarama.ProducerMessage{Topic: topic, Partition: partition, Value: sarama.StringEncoder(value)}
	_, offset, err := d.producer.SendMessage(&message)
	return offset, err
}

func (d *saramaDriver) stage(partition int32, offset int64) error {
	offsets := map[string][]*sarama.PartitionOffsetMetadata{
		d.options["topic"]: {{Partition: partition, Offset: offset, LeaderEpoch: -1}},
	}
	return d.producer.AddOffsetsToTxnWithGroupMetadata(offsets, d.polled.member)
}

func (d *saramaDriver) poll() ([]string, error) {
	d.release()
	select {
	case delivery := <-d.deliveries:
		d.polled = &delivery
		return []string{delivery.record}, nil
	case <-time.After(pollTime):
		return nil, nil
	}
}

func (d *saramaDriver) release() {
	if d.polled != nil {
		close(d.polled.done)
		d.polled = nil
	}
}

func (d *saramaDriver) assigned() int {
	return int(d.partitions.Load())
}

func (d *saramaDriver) close() {
	d.release()
	if d.group != nil {
		d.group.Close()
	}
	if d.producer != nil {
		d.producer.Close()
	}
}
