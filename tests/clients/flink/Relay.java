import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Copies one topic to another in upper case. At its first "crash" it waits for a line of input and
 * then fails, so that Flink restores the last checkpoint.
 *
 * <p>Arguments: bootstrap, input, output.
 */
public final class Relay {
    private static final AtomicBoolean CRASHED = new AtomicBoolean();

    public static void main(String[] arguments) throws Exception {
        var source = KafkaSource.<String>builder()
                .setBootstrapServers(arguments[0])
                .setTopics(arguments[1])
                .setGroupId("relay-" + arguments[1])
                .setProperty("isolation.level", "read_committed")
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
        var sink = KafkaSink.<String>builder()
                .setBootstrapServers(arguments[0])
                .setRecordSerializer(KafkaRecordSerializationSchema.builder()
                        .setTopic(arguments[2])
                        .setValueSerializationSchema(new SimpleStringSchema())
                        .build())
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix("relay-" + arguments[1])
                // Flink's default of one hour is above Kafka's limit.
                .setProperty("transaction.timeout.ms", "600000")
                .build();

        var flink = StreamExecutionEnvironment.createLocalEnvironment(1).enableCheckpointing(500);
        var values = flink.fromSource(source, WatermarkStrategy.noWatermarks(), "input");
        values.map(value -> value.toUpperCase()).sinkTo(sink);
        // In a task of its own, this holds back the checkpoint while the sink writes.
        values.rebalance().map(Relay::crashOnce).sinkTo(new DiscardingSink<>());
        flink.execute();
    }

    private static String crashOnce(String value) throws Exception {
        if (value.equals("crash") && !CRASHED.getAndSet(true)) {
            System.in.read();
            throw new IllegalStateException("the planned crash");
        }
        return value;
    }
}
