import type { JSX } from "preact";
import { messageOf, request } from "../model/request";

interface Props {
  /** The `seq` of the last event to record, if an earlier moment is shown. */
  to: number | null;
  onFailure: (message: string) => void;
}

/** Downloads what `fencepost ctl record` prints. A plain link would save a refusal as the file. */
export function SaveScenario({ to, onFailure }: Props): JSX.Element {
  const save = async () => {
    const { scenario } = await request<{ scenario: string }>(
      `api/record${to === null ? "" : `?to=${to}`}`,
    );
    const href = URL.createObjectURL(new Blob([scenario], { type: "application/yaml" }));
    Object.assign(document.createElement("a"), { href, download: "recorded.yaml" }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <button
      class="small"
      title="A scenario file of what has happened up to this moment"
      onClick={(event) => event.detail <= 1 && save().catch((error) => onFailure(messageOf(error)))}
    >
      Save as scenario
    </button>
  );
}
