import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

/** Posts a body twice with Java's default client, which offers HTTP/2: with its length, then in chunks. */
public class JavaClient {
    public static void main(String[] arguments) throws Exception {
        URI address = URI.create(arguments[0]);
        byte[] body = System.in.readAllBytes();
        BodyPublisher[] publishers = {
            BodyPublishers.ofByteArray(body), BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body))
        };
        HttpClient client = HttpClient.newHttpClient();
        for (BodyPublisher publisher : publishers) {
            HttpRequest request = HttpRequest.newBuilder(address).POST(publisher).build();
            System.out.println(client.send(request, BodyHandlers.ofString()).body());
        }
    }
}
