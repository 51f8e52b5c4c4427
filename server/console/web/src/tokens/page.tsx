import { useState } from "preact/hooks";
import { call } from "../api";
import { utc } from "../format";
import { useLoad } from "../load";
import { session } from "../session";
import type { Token, TokenList } from "../types";
import { DeleteDialog } from "../ui/delete";
import { Await, Notice } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Card, Heading } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { NewToken } from "./create";

function Grants({ grants }: Pick<Token, "grants">) {
  if (grants.length === 0) return <span class="muted">Only metrics and the list of nodes</span>;
  return (
    <ul class="grants">
      {grants.map(({ action, resource }, i) => (
        <li key={i}>
          <Badge tone={action === "admin" ? "hot" : "plain"}>{action}</Badge> <code>{resource}</code>
        </li>
      ))}
    </ul>
  );
}

function Tokens({ tokens, onChange }: { tokens: Token[]; onChange: () => void }) {
  const [revoking, setRevoking] = useState("");
  const columns: Column<Token>[] = [
    { title: "Name", class: "name", cell: ({ name }) => name },
    { title: "Grants", class: "name extra", cell: ({ grants }) => <Grants grants={grants} /> },
    { title: "Created (UTC)", class: "extra", cell: ({ created_at = "" }) => utc(created_at).slice(0, 16) },
    {
      title: "Revoke",
      class: "number",
      cell: ({ name }) => (
        <button type="button" class="small danger" aria-label={`Revoke ${name}`} onClick={() => setRevoking(name)}>
          Revoke…
        </button>
      ),
    },
  ];
  if (tokens.length === 0) {
    return (
      <Card title="All tokens">
        <p class="card-body muted">
          No tokens yet. Give each application one of its own, with only the grants it needs.
        </p>
      </Card>
    );
  }
  return (
    <>
      <Filtered title="All tokens" noun="token" listing={{ items: tokens, truncated: false, limited: false }}>
        {(matches) => <Table rows={matches} columns={columns} id={(token) => token.name} pageSize={20} />}
      </Filtered>
      {revoking && (
        <DeleteDialog
          verb="Revoke"
          noun="token"
          name={revoking}
          consequence="Every node refuses it from now on, and ends the requests that it has open."
          path={`tokens/${encodeURIComponent(revoking)}`}
          onDone={onChange}
          onClose={() => setRevoking("")}
        />
      )}
    </>
  );
}

export function TokensPage() {
  const loaded = useLoad("tokens", (signal) => call<TokenList>("tokens", { signal }), { everyMs: 10_000 });
  return (
    <>
      <Heading title="Tokens" />
      <Await loaded={loaded}>
        {({ tokens }) => (
          <>
            {session.value.token === "" && (
              <Notice tone="hot" title="This server asks for no token">
                Tokens restrict nothing until it is started with <code>BROCK_ADMIN_TOKEN</code>.
              </Notice>
            )}
            <Tokens tokens={tokens} onChange={loaded.reload} />
            <NewToken onCreate={loaded.reload} />
          </>
        )}
      </Await>
    </>
  );
}
