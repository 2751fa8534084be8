import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import { contains } from "../model/text";
import type { Explanation } from "../model/generated";
import { Empty } from "../widgets/Panel";
import { Name, Sentence } from "../widgets/words";
import { Filter } from "./context";

/** Those that the filter leaves. `orders:1` is a whole name, and does not ask for `orders:10`. */
export function useNarrowed(explanations: Explanation[]): Explanation[] {
  const [query] = useContext(Filter);
  const whole = /:\d+$/.test(query.trim());
  const mentions = (text: string) =>
    whole
      ? contains(text.replace(/(:\d+)|$/g, "$1\0"), `${query.trim()}\0`)
      : contains(text, query);
  return explanations.filter(({ about, text }) => mentions(about) || mentions(text));
}

const MOST = 30;

interface Props {
  of: Explanation[];
  /** Drawn beside the first one's heading, which alone has a fixed place. */
  tools?: ComponentChildren;
}

export function Explanations({ of, tools }: Props): JSX.Element {
  return (
    <>
      <ul class="explanations">
        {of.slice(0, MOST).map(({ about, text, concern }, index) => (
          <li class={concern}>
            <header>
              <h3>
                <Name of={about} />
              </h3>
              {index === 0 && tools}
            </header>
            <p>
              <Sentence text={text} />
            </p>
          </li>
        ))}
      </ul>
      {of.length > MOST && <Empty>And {of.length - MOST} more. The filter narrows them.</Empty>}
    </>
  );
}
