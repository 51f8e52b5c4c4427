import { useState } from "preact/hooks";
import { useAction } from "../action";
import { call } from "../api";
import type { Token } from "../types";
import { Snippet } from "../ui/copy";
import { Failure, Notice } from "../ui/feedback";
import { Field, Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { useForm, useViewState } from "../view";

type Grant = Token["grants"][number];

const actions: [string, string][] = [
  ["produce", "produce: write to topics"],
  ["consume", "consume: read topics"],
  ["manage", "manage: create, change and delete topics"],
  ["group", "group: use consumer groups"],
  ["queue", "queue: use queues"],
  ["transaction", "transaction: use Kafka’s transactional ids"],
  ["admin", "admin: everything"],
];

const blankGrant: Grant = { action: "produce", resource: "" };

const resourceOf = ({ action, resource }: Grant) => (action === "admin" ? "*" : resource);

interface GrantProps {
  grant: Grant;
  number: number;
  onChange: (grant: Grant) => void;
  onRemove: () => void;
}

function GrantFields({ grant, number, onChange, onRemove }: GrantProps) {
  return (
    <fieldset class="grant" aria-label={`Grant ${number}`}>
      <Field
        label="Action"
        options={actions}
        value={grant.action}
        onInput={(event) => onChange({ ...grant, action: event.currentTarget.value })}
      />
      <Field
        label="On"
        placeholder="A name, or a prefix and *"
        required
        disabled={grant.action === "admin"}
        value={resourceOf(grant)}
        onInput={(event) => onChange({ ...grant, resource: event.currentTarget.value })}
      />
      <button type="button" onClick={onRemove}>
        Remove
      </button>
    </fieldset>
  );
}

export function NewToken({ onCreate }: { onCreate: () => void }) {
  const { values, bind, discard } = useForm("new token", { name: "" });
  const [grants, setGrants] = useViewState("new grants", [blankGrant]);
  // The secret is no part of the view's state: it is gone once the user leaves.
  const [made, setMade] = useState<Token>();
  const create = useAction(async () => {
    const body = JSON.stringify({
      name: values.name.trim(),
      grants: grants.map((grant) => ({ action: grant.action, resource: resourceOf(grant).trim() })),
    });
    setMade(await call<Token>("tokens", { method: "POST", body }));
    discard();
    setGrants([blankGrant]);
    onCreate();
  });
  const note = "A member of a group needs “group” on the group and “consume” on each topic. Tokens do not expire.";
  return (
    <Card title="New token" note={note}>
      {made ? (
        <div class="card-body stack">
          <Notice tone="good" title={`Copy the secret of ${made.name} now`}>
            Brock keeps only its hash, and cannot show it again.
          </Notice>
          <Snippet text={made.token ?? ""} />
          <div class="actions">
            <button type="button" onClick={() => setMade(undefined)}>
              Done
            </button>
          </div>
        </div>
      ) : (
        <form class="card-body stack" onSubmit={create.run}>
          <Field label="Name" required hint="Such as the application that will use it." {...bind("name")} />
          {grants.map((grant, i) => (
            <GrantFields
              key={i}
              grant={grant}
              number={i + 1}
              onChange={(changed) => setGrants(grants.with(i, changed))}
              onRemove={() => setGrants(grants.toSpliced(i, 1))}
            />
          ))}
          <div class="actions">
            <Submit action={create}>Create token</Submit>
            <button type="button" onClick={() => setGrants([...grants, blankGrant])}>
              Add a grant
            </button>
          </div>
          <Failure error={create.error} labels={{ resource: "On", action: "Action" }} />
        </form>
      )}
    </Card>
  );
}
