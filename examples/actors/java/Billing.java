import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes an invoice for each order: {@code Billing exactly-once|at-least-once [BUG]}. Each BUG is a
 * mistake from a public incident, which ../../incidents/README.md describes.
 */
public record Billing(KafkaConsumer<String, String> consumer, KafkaProducer<String, String> producer, String bug) {
    public static void main(String[] args) throws Exception {
        boolean isTransactional = args[0].equals("exactly-once");
        String brokers = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
        Map<String, Object> reading = Map.of(
                "bootstrap.servers", brokers,
                "group.id", "billing",
                "isolation.level", "read_committed",
                "enable.auto.commit", false,
                "auto.offset.reset", "earliest");
        Map<String, Object> writing = new HashMap<>(Map.of("bootstrap.servers", brokers));
        if (isTransactional) {
            writing.put("transactional.id", "billing");
        }
        var billing = new Billing(
                new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer()),
                new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer()),
                args.length > 1 ? args[1] : "");

        if (isTransactional) {
            billing.producer.initTransactions();
        }
        billing.consumer.subscribe(List.of("orders"));
        while (true) {
            var orders = billing.consumer.poll(Duration.ofSeconds(1));
            if (orders.isEmpty()) {
                continue;
            } else if (isTransactional) {
                billing.billExactlyOnce(orders);
            } else {
                billing.billAtLeastOnce(orders);
            }
        }
    }

    private List<Future<RecordMetadata>> write(ConsumerRecords<String, String> orders) {
        var results = new ArrayList<Future<RecordMetadata>>();
        for (var order : orders) {
            results.add(producer.send(new ProducerRecord<>("invoices", order.key(), "invoice for " + order.value())));
        }
        producer.flush();
        return results;
    }

    private void billAtLeastOnce(ConsumerRecords<String, String> orders) throws Exception {
        var results = write(orders);
        if (!bug.equals("refused-write")) {
            for (var result : results) {
                result.get();
            }
        }
        consumer.commitSync();
    }

    private void billExactlyOnce(ConsumerRecords<String, String> orders) {
        producer.beginTransaction();
        try {
            write(orders);
            if (bug.equals("separate-offsets")) {
                consumer.commitSync();
            } else {
                producer.sendOffsetsToTransaction(orders.nextOffsets(), consumer.groupMetadata());
            }
            producer.commitTransaction();
        } catch (CommitFailedException failure) {
            if (bug.equals("rebalance-at-commit")) {
                throw failure;
            }
            producer.abortTransaction();
            orders.partitions().forEach(it -> consumer.seek(it, orders.records(it).get(0).offset()));
        }
    }
}
