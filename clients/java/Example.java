import java.util.Map;
import org.openapitools.client.ApiClient;
import org.openapitools.client.api.FetchApi;
import org.openapitools.client.api.ProduceApi;
import org.openapitools.client.api.TopicsApi;
import org.openapitools.client.model.ProduceRequest;
import org.openapitools.client.model.RecordInput;
import org.openapitools.client.model.TopicSettings;

/** Produces and fetches with a client that OpenAPI Generator made from openapi.yaml. Its argument is the port. */
public class Example {
  public static void main(String[] args) throws Exception {
    var client = new ApiClient().setHost("127.0.0.1").setPort(Integer.parseInt(args[0]));
    new TopicsApi(client).createTopic("java-orders", new TopicSettings().partitions(6));

    var order = new RecordInput().key("user-7").value(Map.of("id", 9007199254740993L));
    var request = new ProduceRequest().addRecordsItem(order);
    var place = new ProduceApi(client).produce("java-orders", request, "order-1", null).getRecords().get(0);

    var page = new FetchApi(client)
        .fetchPartition("java-orders", place.getPartition(), place.getOffset(),
            null, null, null, null, null, null, null, null, null, null, null, null, null, null, null);
    for (var record : page.getRecords()) {
      System.out.println(record.getKey() + " " + record.getValue());
    }
  }
}
