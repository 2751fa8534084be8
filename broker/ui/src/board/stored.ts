import { useContext } from "preact/hooks";
import { useLoaded } from "../model/request";
import type { BatchPreview } from "../model/generated";
import { RecordSource } from "./context";

/** The batch at `offset`, with that record whole: the feed has only excerpts of recent ones. */
export function useStored(partition: string, offset: number | null): BatchPreview | undefined {
  const source = useContext(RecordSource);
  const query = new URLSearchParams({ partition, offset: String(offset) });
  const path = source === null || offset === null ? null : `page/record?${query}&${source}`;
  return useLoaded<BatchPreview | null>(path).value ?? undefined;
}
