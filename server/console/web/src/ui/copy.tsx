import { useState } from "preact/hooks";
import { apiURL } from "../api";
import { session } from "../session";

async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // That exists only over HTTPS and on localhost. The older command works everywhere.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("The browser refused to copy.");
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [outcome, setOutcome] = useState("");
  const run = () =>
    copy(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("Not copied"),
    );
  return (
    <button type="button" class="small" onClick={run} onBlur={() => setOutcome("")} aria-live="polite">
      {outcome || label}
    </button>
  );
}

export function Snippet({ text }: { text: string }) {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <CopyButton text={text} label="Copy" />
    </div>
  );
}

/** A command for this server. It names the token's variable, never the token. */
export function Curl({ method, path, body }: { method?: string; path: string; body: string }) {
  const lines = [
    `curl ${method ? `-X ${method} ` : ""}'${apiURL(path).replaceAll("'", "%27")}'`,
    ...(session.value.token ? ['-H "Authorization: Bearer $BROCK_TOKEN"'] : []),
    `-d '${body}'`,
  ];
  return <Snippet text={lines.join(" \\\n  ")} />;
}
