import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives Apache Kafka's Java client. The protocol is in ../README.md. */
public final class Driver implements AutoCloseable, ConsumerRebalanceListener {
    private final Map<String, String> options = new HashMap<>();
    private KafkaProducer<String, String> producer;
    private KafkaConsumer<String, String> consumer;

    public static void main(String[] arguments) throws IOException {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        var server = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"));
        System.out.println(server.getLocalPort());
        while (true) {
            var socket = server.accept();
            new Thread(() -> serve(socket)).start();
        }
    }

    private static void serve(Socket socket) {
        try (socket; var driver = new Driver()) {
            var requests = new BufferedReader(new InputStreamReader(socket.getInputStream()));
            var answers = new PrintWriter(socket.getOutputStream(), true);
            requests.lines().forEach(line -> {
                try {
                    answers.println("ok " + driver.handle(line.split(" ")));
                } catch (Exception error) {
                    answers.println(("error " + error + " " + error.getCause()).replace('\n', ' '));
                }
            });
        } catch (IOException error) {
            error.printStackTrace();
        }
    }

    private Object handle(String[] words) throws Exception {
        switch (words[0]) {
            case "open" -> open(words);
            case "create" -> create(words[1], Integer.parseInt(words[2]), Short.parseShort(words[3]));
            case "begin" -> producer.beginTransaction();
            case "commit" -> producer.commitTransaction();
            case "abort" -> producer.abortTransaction();
            case "stage" -> stage(Integer.parseInt(words[1]), Long.parseLong(words[2]));
            case "send" -> {
                var record = new ProducerRecord<String, String>(words[1], Integer.valueOf(words[2]), null, words[3]);
                return producer.send(record).get().offset();
            }
            case "poll" -> {
                return poll();
            }
            case "assigned" -> {
                return consumer.assignment().size();
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "";
    }

    private void open(String[] words) {
        for (var word : List.of(words).subList(1, words.length)) {
            var option = word.split("=");
            options.put(option[0], option[1]);
        }
        if (options.containsKey("id")) {
            producer = new KafkaProducer<>(Map.of(
                    "bootstrap.servers", options.get("bootstrap"),
                    "transactional.id", options.get("id"),
                    "compression.type", options.get("codec")),
                    new StringSerializer(), new StringSerializer());
            producer.initTransactions();
        }
        if (options.containsKey("group")) {
            consumer = new KafkaConsumer<>(Map.of(
                    "bootstrap.servers", options.get("bootstrap"),
                    "group.id", options.get("group"),
                    "group.protocol", options.get("protocol"),
                    "isolation.level", options.get("isolation"),
                    "auto.offset.reset", "earliest",
                    "enable.auto.commit", false),
                    new StringDeserializer(), new StringDeserializer());
            consumer.subscribe(List.of(options.get("topic")), this);
        }
    }

    private void create(String topic, int partitions, short replicas) throws Exception {
        try (var admin = Admin.create(Map.of("bootstrap.servers", options.get("bootstrap")))) {
            admin.createTopics(List.of(new NewTopic(topic, partitions, replicas))).all().get();
        }
    }

    private void stage(int partition, long offset) {
        var offsets = Map.of(new TopicPartition(options.get("topic"), partition), new OffsetAndMetadata(offset));
        producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
    }

    private StringJoiner poll() {
        var records = new StringJoiner(" ");
        for (var record : consumer.poll(Duration.ofMillis(100))) {
            records.add(record.partition() + ":" + record.offset() + ":" + record.value());
        }
        return records;
    }

    /** A listener, even an empty one, makes a revocation wait for the next poll. */
    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}

    @Override
    public void close() {
        if (consumer != null) {
            consumer.close();
        }
        if (producer != null) {
            producer.close();
        }
    }
}
