import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A cluster on free ports. It ends when it is closed, or with this JVM. */
final class Fencepost implements AutoCloseable {
    private static final Gson JSON = new Gson();
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    private final Process process;
    private final JsonObject addresses;

    Fencepost(String... flags) throws IOException {
        var command = new ArrayList<>(List.of("fencepost", "serve", "--port=0", "--json", "--until-stdin-closes"));
        command.addAll(List.of(flags));
        process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        String ready = process.inputReader().readLine();
        if (ready == null) {
            throw new IOException("fencepost did not start; see its standard error");
        }
        addresses = JSON.fromJson(ready, JsonObject.class);
    }

    String bootstrapServers() {
        return addresses.get("bootstrap").getAsString();
    }

    /** Sends a verb such as {@code fence} or {@code fault/add}, and gives the answer. */
    JsonObject control(String verb, Map<String, ?> fields) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(addresses.get("control").getAsString() + "/api/" + verb))
                .POST(HttpRequest.BodyPublishers.ofString(JSON.toJson(fields)))
                .build();
        var response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() != 200) {
            throw new IOException(verb + ": " + response.body());
        }
        return JSON.fromJson(response.body(), JsonObject.class);
    }

    @Override
    public void close() {
        process.destroy();
    }
}
