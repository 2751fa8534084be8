import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Turns each payment into a receipt, exactly once. Any error ends the process, which is always
 * safe: the next instance aborts what is open, and starts from the committed offsets.
 */
public class Service {
    public static void main(String[] args) {
        String brokers = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
        Map<String, Object> reading = Map.of(
                "bootstrap.servers", brokers,
                "group.id", "receipts",
                "isolation.level", "read_committed",
                "enable.auto.commit", false,
                "auto.offset.reset", "earliest");
        Map<String, Object> writing = Map.of(
                "bootstrap.servers", brokers,
                "transactional.id", "receipts-1");

        try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
                var producer = new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            consumer.subscribe(List.of("payments"));
            while (true) {
                var payments = consumer.poll(Duration.ofSeconds(1));
                if (payments.isEmpty()) {
                    continue;
                }
                producer.beginTransaction();
                for (var payment : payments) {
                    producer.send(new ProducerRecord<>("receipts", payment.key(), "paid " + payment.value()));
                }
                producer.sendOffsetsToTransaction(payments.nextOffsets(), consumer.groupMetadata());
                producer.commitTransaction();
                System.out.println("committed " + payments.count() + " receipts");
            }
        }
    }
}
