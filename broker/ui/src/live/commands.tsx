import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Send } from "../board/context";
import { messageOf, request } from "../model/request";
import { visible } from "../model/text";
import { GradeMark } from "../widgets/words";

const TOAST_MS = 6000;
const PATIENCE_MS = 5000;
const UNANSWERED = "The broker does not answer. If it wakes up, it may still carry this out.";

/**
 * A way to send commands, the toast that says what came of the last one, and a way to put
 * another failure in it.
 */
export function useCommands(
  refresh: () => Promise<void>,
): [Send, JSX.Element, (message: string) => void] {
  const [result, setResult] = useState<{ message: string; failed?: boolean } | null>(null);
  const fail = (message: string) => setResult({ message, failed: true });
  const send: Send = async (command) => {
    const [verb, fields] = Object.entries(command).flat() as [string, object];
    const path = `api/${verb.replace(/^(fault|clock)-/, "$1/")}`;
    const headers = { "content-type": "application/json" };
    const [body, signal] = [JSON.stringify(fields), AbortSignal.timeout(PATIENCE_MS)];
    try {
      setResult(await request(path, { method: "POST", headers, body, signal }));
      await refresh();
    } catch (error) {
      fail(signal.aborted ? UNANSWERED : messageOf(error));
    }
  };
  useEffect(() => {
    const timer = setTimeout(() => setResult(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [result]);
  const toast = (
    <div role="status">
      {result && (
        <p class="toast">
          <GradeMark of={result.failed ? "failed" : "passed"} /> {visible(result.message)}
        </p>
      )}
    </div>
  );
  return [send, toast, fail];
}
