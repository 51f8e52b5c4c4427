import { useState } from "preact/hooks";
import { apiURL, hookPath } from "../api";
import { utc } from "../format";
import { type Listing, listHooks } from "../listing";
import { useLoad } from "../load";
import { recordsHref } from "../route";
import type { Hook } from "../types";
import { CopyButton } from "../ui/copy";
import { DeleteDialog } from "../ui/delete";
import { Await } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Card, Heading } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { NewHook } from "./create";

function Hooks({ listing, onChange }: { listing: Listing<Hook>; onChange: () => void }) {
  const [deleting, setDeleting] = useState("");
  const columns: Column<Hook>[] = [
    {
      title: "Name",
      class: "name",
      cell: ({ name, old_secret_until: until }) => (
        <>
          {name} {until && <Badge tone="hot">old secret until {utc(until).slice(0, 16)} UTC</Badge>}
        </>
      ),
    },
    { title: "Sender", class: "extra", cell: ({ sender }) => sender },
    { title: "Topic", class: "name extra", cell: ({ topic }) => <a href={recordsHref(topic)}>{topic}</a> },
    {
      title: "Key field",
      class: "name extra",
      cell: ({ key_field }) => (key_field ? <code>{key_field}</code> : <span class="muted">none</span>),
    },
    {
      title: "Actions",
      class: "number",
      cell: ({ name }) => (
        <>
          <CopyButton text={apiURL(`${hookPath(name)}/events`)} label="Copy URL" />{" "}
          <button type="button" class="small danger" aria-label={`Delete ${name}`} onClick={() => setDeleting(name)}>
            Delete…
          </button>
        </>
      ),
    },
  ];
  if (listing.items.length === 0) {
    return (
      <Card title="All hooks">
        <p class="card-body muted">No hooks yet. A hook checks a sender’s signature, and stores each event once.</p>
      </Card>
    );
  }
  return (
    <>
      <Filtered title="All hooks" noun="hook" note="A sender needs its hook’s URL and secret." listing={listing}>
        {(matches) => <Table rows={matches} columns={columns} id={(hook) => hook.name} pageSize={20} />}
      </Filtered>
      {deleting && (
        <DeleteDialog
          verb="Delete"
          noun="hook"
          name={deleting}
          consequence="Its sender’s events are refused from now on. Its topic and records stay."
          path={hookPath(deleting)}
          onDone={onChange}
          onClose={() => setDeleting("")}
        />
      )}
    </>
  );
}

export function HooksPage() {
  const loaded = useLoad("hooks", listHooks, { everyMs: 10_000 });
  return (
    <>
      <Heading title="Hooks" />
      <Await loaded={loaded}>
        {(listing) => (
          <>
            <Hooks listing={listing} onChange={loaded.reload} />
            <NewHook taken={listing.items.map((hook) => hook.name)} onCreate={loaded.reload} />
          </>
        )}
      </Await>
    </>
  );
}
