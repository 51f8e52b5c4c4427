import { topicPath } from "../api";
import { href } from "../route";
import { Curl } from "../ui/copy";
import { Empty } from "../ui/feedback";

export function NoRecords({ topic }: { topic: string }) {
  return (
    <Empty title="No records yet">
      <p>
        <a href={href(["topics", topic, "produce"])}>Produce one here</a>, or from a terminal:
      </p>
      <Curl path={`${topicPath(topic)}/records`} body='{"key":"user-7","value":{"total":19.90}}' />
    </Empty>
  );
}
