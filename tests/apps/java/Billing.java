import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApplicationRecoverableException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Orders to invoices with the Java client. Each switch is a style or a mistake. */
public class Billing {
    private final Set<String> switches;
    private final Set<String> seen = new HashSet<>();
    private final KafkaConsumer<String, String> consumer;
    private KafkaProducer<String, String> producer;

    public static void main(String[] arguments) {
        try {
            new Billing(Set.of(arguments)).run();
        } catch (RuntimeException fatal) {
            fatal.printStackTrace();
            System.exit(1);
        }
    }

    Billing(Set<String> switches) {
        this.switches = switches;
        var settings = settings("group.id", "billing");
        settings.put("enable.auto.commit", false);
        settings.put("auto.offset.reset", "earliest");
        settings.put("isolation.level", "read_committed");
        consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        startProducer();
    }

    private static Map<String, Object> settings(String name, String value) {
        return new HashMap<>(Map.of("bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"), name, value));
    }

    private void startProducer() {
        var id = switches.contains("random-id") ? UUID.randomUUID().toString() : "billing";
        producer = new KafkaProducer<>(settings("transactional.id", id), new StringSerializer(), new StringSerializer());
        producer.initTransactions();
    }

    private void run() {
        consumer.subscribe(List.of("orders"));
        while (true) {
            var batch = new ArrayList<ConsumerRecord<String, String>>();
            consumer.poll(Duration.ofMillis(100)).forEach(batch::add);
            if (!batch.isEmpty()) {
                process(batch);
            }
        }
    }

    private void process(List<ConsumerRecord<String, String>> batch) {
        try {
            transact(batch);
        } catch (ApplicationRecoverableException fenced) {
            if (!switches.contains("resend-when-fenced")) {
                throw fenced;
            }
            producer.close(Duration.ZERO);
            startProducer();
            process(batch);
        } catch (KafkaException abortable) {
            producer.abortTransaction();
            rewind();
        }
    }

    @SuppressWarnings("removal")
    private void transact(List<ConsumerRecord<String, String>> batch) {
        var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
        producer.beginTransaction();
        for (var order : batch) {
            if (seen.add(order.key()) || !switches.contains("remember-seen")) {
                var text = "invoice for " + order.value() + " issued " + Instant.now();
                producer.send(new ProducerRecord<>("invoices", order.key(), text));
            }
            offsets.put(new TopicPartition(order.topic(), order.partition()), new OffsetAndMetadata(order.offset() + 1));
        }
        var anonymous = switches.contains("no-identity");
        producer.sendOffsetsToTransaction(offsets, anonymous ? new ConsumerGroupMetadata("billing") : consumer.groupMetadata());
        producer.commitTransaction();
    }

    private void rewind() {
        var committed = consumer.committed(consumer.assignment());
        for (var partition : consumer.assignment()) {
            var offset = committed.get(partition);
            consumer.seek(partition, offset == null ? 0 : offset.offset());
        }
    }
}
