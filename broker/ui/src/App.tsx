import type { ComponentChildren, JSX } from "preact";
import { Live } from "./live/Live";
import { useLoaded } from "./model/request";
import { visible } from "./model/text";
import type { Exported, Listing, Playable } from "./model/generated";
import { embedded, Link, Navigation, type Place, usePlace } from "./place";
import { Catalogue } from "./player/Catalogue";
import { Player } from "./player/Player";
import { Lines } from "./player/Story";
import { switchTheme } from "./theme";
import { Icon } from "./widgets/Icon";
import { Empty } from "./widgets/Panel";
import { inWords, isFailure } from "./widgets/words";

/** `exported` is what a file holds. Without it, the control port serves the page. */
export function App({ exported }: { exported: Exported | null }): JSX.Element {
  const [place, go] = usePlace();
  return (
    <Navigation.Provider value={go}>
      {exported ? <Results place={place} {...exported} /> : <Served place={place} />}
    </Navigation.Provider>
  );
}

function Served({ place }: { place: Place }): JSX.Element {
  // Other sites may frame the embed view, so it never shows the live cluster and its buttons.
  const live = place.view === "home" && !embedded;
  const tabs = (
    <>
      <Link to={{ view: "home" }} current={live}>
        Live
      </Link>
      <Link to={{ view: "catalogue" }} current={!live}>
        Scenarios
      </Link>
    </>
  );
  return <Frame tabs={tabs}>{live ? <Live /> : <BuiltIn place={place} />}</Frame>;
}

function BuiltIn({ place }: { place: Place }): JSX.Element {
  const listings = useLoaded<Listing[]>("page/scenarios");
  const name = place.view === "scenario" ? place.name : null;
  const exists = listings.value?.some((listing) => listing.name === name);
  const recording = useLoaded<Playable>(exists ? `page/scenarios/${name}` : null);
  if (name && recording.value)
    return <Player key={name} id={name} recording={{ ...recording.value, grade: null }} />;
  if (exists || !listings.value)
    return <Empty>{listings.error ?? recording.error ?? "Loading…"}</Empty>;
  const lead = "How exactly-once goes wrong, step by step. Each plays on a cluster of its own.";
  const cards = listings.value.map((listing) => ({ ...listing, id: listing.name }));
  return <Catalogue title="Scenarios" lead={name ? noSuch(name) : lead} cards={cards} />;
}

function Results({ place, recordings, notes }: { place: Place } & Exported): JSX.Element {
  // A copy of a scenario has its name, so the second is `name~2`.
  const namesakes = Map.groupBy(recordings, ({ name }) => name);
  const runs = recordings.map((run) => {
    const number = (namesakes.get(run.name)?.indexOf(run) ?? 0) + 1;
    return { ...run, id: number > 1 ? `${run.name}~${number}` : run.name };
  });
  const several = runs.length > 1;
  const opening =
    place.view === "home" ? (runs.find(isFailure) ?? (several ? undefined : runs[0])) : undefined;
  const name = place.view === "scenario" ? place.name : opening?.id;
  const recording = runs.find(({ id }) => id === name);
  const tally = [...Map.groupBy(recordings, ({ grade }) => grade)]
    .flatMap(([grade, all]) => (grade ? `${all.length} ${inWords(grade)}` : []))
    .join(", ");
  const tabs = several && (
    <Link to={{ view: "catalogue" }} current={!recording}>
      All {recordings.length} results
    </Link>
  );
  return (
    <Frame tabs={tabs}>
      {recording ? (
        <Player key={name} id={recording.id} recording={recording} notes={notes} />
      ) : (
        <Catalogue
          title="Results"
          lead={name ? noSuch(name) : `${tally}.`}
          cards={runs.map((run) => ({ ...run, text: textOf(run) }))}
        >
          <Lines of={notes} />
        </Catalogue>
      )}
    </Frame>
  );
}

const textOf = ({ grade, takeaway, in_production, scenes }: Playable): string =>
  [
    grade,
    takeaway,
    in_production,
    ...scenes.flatMap(({ say, lines }) => [say, ...lines.map(({ text }) => text)]),
  ].join(" ");

const noSuch = (name: string): string =>
  `Nothing here is called “${visible(name)}”. Choose one of these.`;

function Frame({
  tabs,
  children,
}: {
  tabs: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  if (embedded) return <main class="embedded">{children}</main>;
  return (
    <>
      <header class="masthead">
        <span class="brand">
          <Icon name="logo" /> fencepost
        </span>
        <nav>{tabs}</nav>
        <button
          aria-label="Switch between light and dark"
          title="Light or dark"
          onClick={switchTheme}
        >
          <Icon name="theme" />
        </button>
      </header>
      <main>{children}</main>
    </>
  );
}
