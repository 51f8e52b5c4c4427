import { useAction } from "../action";
import { ApiError, send, topicPath } from "../api";
import { go, href } from "../route";
import { Failure } from "../ui/feedback";
import { Field, Submit } from "../ui/form";
import { Card, Heading } from "../ui/layout";
import { useForm } from "../view";
import { blankSettings, encodeSettings, Fields, labels } from "./fields";

async function createTopic(name: string, body: string): Promise<void> {
  const taken = new ApiError("topic_exists", "That name is taken", `The topic ${name} exists, and was not changed.`);
  try {
    // The API takes a repeat for a success, and tells it apart only by its status.
    const { status } = await send(topicPath(name), { method: "PUT", body });
    if (status !== 201) throw taken;
  } catch (error) {
    throw error instanceof ApiError && error.code === taken.code ? taken : error;
  }
}

export function NewTopicPage() {
  const { values, edits, bind, discard } = useForm("topic", { ...blankSettings, name: "" });
  const create = useAction(async () => {
    const name = values.name.trim();
    await createTopic(name, encodeSettings(edits));
    discard();
    go(href(["topics", name]));
  });
  return (
    <>
      <Heading title="New topic" parent={{ label: "Topics", href: href(["topics"]) }} />
      <Card title="Settings" note="Only the name is needed. An empty field takes the default shown in it.">
        <form class="card-body fields" onSubmit={create.run}>
          <div class="wide">
            <Field label="Name" required hint="Letters, digits, dots, underscores and hyphens." {...bind("name")} />
          </div>
          <Fields values={values} bind={bind} />
          <Failure error={create.error} labels={labels} />
          <div class="actions wide">
            <Submit action={create}>Create topic</Submit>
          </div>
        </form>
      </Card>
    </>
  );
}
