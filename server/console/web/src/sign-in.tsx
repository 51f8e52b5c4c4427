import { useEffect, useRef } from "preact/hooks";
import { useAction, useForm } from "./hooks";
import { setSession } from "./session";
import { Failure, Notice } from "./ui/feedback";
import { Field, Submit } from "./ui/form";
import { Heading } from "./ui/layout";

export function SignIn({ rejected }: { rejected: boolean }) {
  const form = useRef<HTMLFormElement>(null);
  const { values, bind } = useForm({ token: "" });
  const signIn = useAction(async () => {
    const token = values.token.trim();
    if (!/^[ -~]+$/.test(token)) throw new Error("A token has only plain ASCII characters. Copy it again.");
    setSession({ token, refused: false });
  });
  useEffect(() => form.current?.querySelector("input")?.focus(), []);
  return (
    <form class="card card-body stack sign-in" ref={form} onSubmit={signIn.run}>
      <Heading title="Sign in" />
      <p class="muted">
        This server asks for a token: its <code>BROCK_ADMIN_TOKEN</code>, or one made with <code>brock token</code>.
      </p>
      {rejected && !signIn.error && (
        <Notice tone="bad" title="The server refused that token">
          It is mistyped, or has been revoked.
        </Notice>
      )}
      <Failure error={signIn.error} />
      <Field
        label="Token"
        type="password"
        required
        hint="Kept in this tab only, until you close it."
        {...bind("token")}
      />
      <Submit action={signIn}>Sign in</Submit>
    </form>
  );
}
