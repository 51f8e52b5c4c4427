import { useState } from "preact/hooks";
import { useAction } from "../action";
import { apiURL, hookPath, send } from "../api";
import { Failure, Notice } from "../ui/feedback";
import { Field, Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { useForm } from "../view";

const labels = { topic: "Topic", sender: "Sender", secret: "Secret", key_field: "Key field" };

const senders: [string, string][] = [
  ["github", "GitHub"],
  ["stripe", "Stripe"],
  ["shopify", "Shopify"],
  ["slack", "Slack"],
  ["standard", "Standard Webhooks"],
];

export function NewHook({ taken, onCreate }: { taken: string[]; onCreate: () => void }) {
  const { values, bind, discard } = useForm("new hook", { name: "", topic: "", sender: "github", key_field: "" });
  // The secret is no part of the view's state, which the tab stores.
  const [secret, setSecret] = useState("");
  const name = values.name.trim();
  const save = useAction(async () => {
    const body = JSON.stringify({
      topic: values.topic.trim(),
      sender: values.sender,
      secret,
      key_field: values.key_field.trim() || undefined,
    });
    await send(hookPath(name), { method: "PUT", body });
    discard();
    setSecret("");
    onCreate();
    return apiURL(`${hookPath(name)}/events`);
  });
  const replaces = taken.includes(name);
  return (
    <Card title="New hook">
      <form class="card-body fields" onSubmit={save.run}>
        <Field label="Name" required hint="It becomes part of the URL." {...bind("name")} />
        <Field label={labels.topic} required hint="It must exist." {...bind("topic")} />
        <Field label={labels.sender} options={senders} {...bind("sender")} />
        <Field
          label={labels.secret}
          type="password"
          required
          hint="What the sender signs with. It is never shown again."
          value={secret}
          onInput={(event) => setSecret(event.currentTarget.value)}
        />
        <Field label={labels.key_field} placeholder="/repository/id" hint="Optional." {...bind("key_field")} />
        {replaces && (
          <Notice tone="hot" title="A hook has this name">
            Saving replaces all its settings. Its old secret verifies for another day.
          </Notice>
        )}
        <Failure error={save.error} labels={labels} />
        {save.result && (
          <Notice tone="good" title="Saved">
            Give the sender <code>{save.result}</code>, under the host by which it reaches Brock.
          </Notice>
        )}
        <div class="actions wide">
          <Submit action={save}>{replaces ? "Replace hook" : "Create hook"}</Submit>
        </div>
      </form>
    </Card>
  );
}
