import type { JSX } from "preact";
import type { Explanation } from "../model/generated";
import { PagedList } from "../widgets/paged";
import { Name, Sentence } from "../widgets/words";

export function Explanations({ of }: { of: Explanation[] }): JSX.Element {
  return (
    <PagedList class="explanations" items={of} size={4} noun="explanation">
      {({ about, text }) => (
        <li>
          <h3>
            <Name of={about} />
          </h3>
          <p>
            <Sentence text={text} />
          </p>
        </li>
      )}
    </PagedList>
  );
}
