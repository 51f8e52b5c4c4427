import { useEffect, useRef, useState } from "preact/hooks";
import { useAction } from "./action";
import { signIn } from "./session";
import { Failure, Notice } from "./ui/feedback";
import { Field, Submit } from "./ui/form";
import { Heading } from "./ui/layout";

export function SignIn({ rejected }: { rejected: boolean }) {
  const form = useRef<HTMLFormElement>(null);
  const [typed, setTyped] = useState("");
  const submit = useAction(async () => {
    const token = typed.trim();
    if (!/^[ -~]+$/.test(token)) throw new Error("A token has only plain ASCII characters. Copy it again.");
    signIn(token);
  });
  useEffect(() => form.current?.querySelector("input")?.focus(), []);
  return (
    <form class="card card-body stack sign-in" ref={form} onSubmit={submit.run}>
      <Heading title="Sign in" />
      <p class="muted">
        This server asks for a token: its <code>BROCK_ADMIN_TOKEN</code>, or one that an admin has made.
      </p>
      {rejected && !submit.error && (
        <Notice tone="bad" title="The server refused that token">
          It is mistyped, or has been revoked.
        </Notice>
      )}
      <Failure error={submit.error} />
      <Field
        label="Token"
        type="password"
        required
        hint="Kept in this tab only, until you close it."
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <Submit action={submit}>Sign in</Submit>
    </form>
  );
}
