package relay;

import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.admin.NewTopic;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ContainerCustomizer;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;

/** Copies --input to --output in upper case, and throws after its first copy of "crash". */
@SpringBootApplication
public class Relay {
    private final AtomicBoolean crashed = new AtomicBoolean();

    @Autowired
    private KafkaTemplate<String, String> template;

    @Value("${output}")
    private String output;

    public static void main(String[] arguments) {
        SpringApplication.run(Relay.class, arguments);
    }

    /** The topic exists with one partition, so KafkaAdmin describes it and adds another. */
    @Bean
    static NewTopic input(@Value("${input}") String name) {
        return TopicBuilder.name(name).partitions(2).build();
    }

    /** Without this, a fenced container skips the rest of its poll and carries on. */
    @Bean
    static ContainerCustomizer<Object, Object, ConcurrentMessageListenerContainer<Object, Object>>
            stopWhenFenced(@Value("${stop-when-fenced:true}") boolean stop) {
        return container -> container.getContainerProperties().setStopContainerWhenFenced(stop);
    }

    @KafkaListener(topics = "${input}", groupId = "relay-${input}")
    void copy(String value) {
        template.send(output, value.toUpperCase()).join();
        if (value.equals("crash") && !crashed.getAndSet(true)) {
            throw new IllegalStateException("the planned crash");
        }
    }
}
