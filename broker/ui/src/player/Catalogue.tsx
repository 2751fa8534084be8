import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { contains, visible } from "../model/text";
import type { Grade, Listing } from "../model/generated";
import { Link } from "../place";
import { Empty, Search } from "../widgets/Panel";
import { Name, Sentence, GradeBadge } from "../widgets/words";

interface Props {
  title: string;
  lead: string;
  listings: (Listing & { grade?: Grade | null })[];
}

export function Catalogue({ title, lead, listings }: Props): JSX.Element {
  const [query, setQuery] = useState("");
  const matching = listings.filter(({ name, title, summary }) =>
    contains(`${name} ${title} ${summary}`, query),
  );
  return (
    <div class="catalogue">
      <header class="heading">
        <div>
          <h1>{title}</h1>
          <p class="muted">{lead}</p>
        </div>
        <Search label="Search" value={query} onChange={setQuery} />
      </header>
      {matching.length === 0 && <Empty>Nothing matches.</Empty>}
      <ul>
        {matching.map(({ name, title, summary, grade }) => (
          <li key={name}>
            <Link to={{ view: "scenario", name }}>
              <h2>{visible(title || name)}</h2>
              <p>
                <Sentence text={summary} />
              </p>
              <footer>
                <Name of={name} />
                {grade && <GradeBadge of={grade} />}
              </footer>
            </Link>
          </li>
        ))}
      </ul>
    </div>
  );
}
