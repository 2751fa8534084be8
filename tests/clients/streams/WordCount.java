import java.util.Map;
import java.util.concurrent.Semaphore;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;

/**
 * Writes WORD=COUNT for every word read, through a repartition topic and a state store.
 *
 * <p>Arguments: bootstrap, input, output, state folder, and the result after which it hangs with
 * its transaction open.
 */
public final class WordCount {
    public static void main(String[] arguments) {
        var builder = new StreamsBuilder();
        var counts = builder.<String, String>stream(arguments[1])
                .groupBy((key, word) -> word)
                .count()
                .toStream()
                .mapValues((word, count) -> word + "=" + count);
        counts.to(arguments[2]);
        counts.filter((word, result) -> result.equals(arguments[4]))
                .foreach((word, result) -> new Semaphore(0).acquireUninterruptibly());

        var config = new StreamsConfig(Map.of(
                "bootstrap.servers", arguments[0],
                "application.id", "count-" + arguments[1],
                "state.dir", arguments[3],
                "processing.guarantee", "exactly_once_v2",
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                // Every count is emitted, so a lost or repeated one shows.
                "statestore.cache.max.bytes", 0,
                // A restart need not wait for the dead member's session to expire.
                "group.instance.id", "only"));
        new KafkaStreams(builder.build(), config).start();
    }
}
