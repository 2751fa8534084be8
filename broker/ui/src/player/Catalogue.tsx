import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { search } from "../model/search";
import { visible } from "../model/text";
import type { Grade, Listing } from "../model/generated";
import { Link } from "../place";
import { Empty, Search } from "../widgets/Panel";
import { GradeBadge, Name, Sentence } from "../widgets/words";

export interface Card extends Listing {
  /** What `?scenario=` calls it, which is not its name if an earlier one has that too. */
  id: string;
  grade?: Grade | null;
}

interface Props {
  title: string;
  lead: string;
  cards: Card[];
  children?: ComponentChildren;
}

export function Catalogue({ title, lead, cards, children }: Props): JSX.Element {
  const [query, setQuery] = useState("");
  const matching = search(cards, query, (it) => [it.name + it.title + it.summary, it.text]);
  return (
    <div class="catalogue">
      <header class="heading">
        <div>
          <h1>{title}</h1>
          <p class="muted">{lead}</p>
        </div>
        <Search label="Search" value={query} onChange={setQuery} />
      </header>
      {children}
      {matching.length === 0 && <Empty>Nothing matches.</Empty>}
      <ul class="cards">
        {matching.map(({ id, name, title, summary, grade }) => (
          <li key={id}>
            <Link to={{ view: "scenario", name: id }}>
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
