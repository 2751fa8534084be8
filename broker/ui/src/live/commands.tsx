import type { JSX } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import type { Send } from "../board/context";
import { messageOf, request } from "../model/request";
import { visible } from "../model/text";
import { GradeMark } from "../widgets/words";

const TOAST_MS = 6000;

/** A way to send commands, and the toast that says what came of the last one. */
export function useCommands(): [Send, JSX.Element] {
  const [result, setResult] = useState<{ message: string; failed?: boolean } | null>(null);
  const send = useCallback<Send>((verb, body) => {
    const headers = { "content-type": "application/json" };
    request<{ message: string }>(`api/${verb}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    }).then(setResult, (error) => setResult({ message: messageOf(error), failed: true }));
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => setResult(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [result]);
  const toast = (
    <div role="status">
      {result && (
        <p class="toast">
          <GradeMark of={result.failed ? "failed" : "held"} /> {visible(result.message)}
        </p>
      )}
    </div>
  );
  return [send, toast];
}
