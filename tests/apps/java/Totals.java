import java.util.Properties;
import java.util.Set;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Counts orders by the last digit of their id, with Kafka Streams: a repartition and a store. */
public class Totals {
    public static void main(String[] arguments) {
        var settings = new Properties();
        settings.put("application.id", "totals");
        settings.put("bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        if (Set.of(arguments).contains("at-least-once")) {
            settings.put("commit.interval.ms", 1000);
            // Otherwise it would make a second mistake.
            settings.put("isolation.level", "read_committed");
        } else {
            settings.put("processing.guarantee", "exactly_once_v2");
        }

        var builder = new StreamsBuilder();
        builder.<String, String>stream("orders")
                .groupBy((key, order) -> order.replaceAll(".*(\\d).*", "$1"))
                .count()
                .toStream()
                .mapValues(String::valueOf)
                .to("invoices");

        var streams = new KafkaStreams(builder.build(), settings);
        streams.setStateListener((now, before) -> {
            if (now == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        streams.start();
    }
}
