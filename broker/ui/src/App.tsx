import type { ComponentChildren, JSX } from "preact";
import { Live } from "./live/Live";
import { useLoaded } from "./model/request";
import { visible } from "./model/text";
import type { Listing, Playable } from "./model/generated";
import { embedded, Link, Navigation, type Place, usePlace } from "./place";
import { Catalogue } from "./player/Catalogue";
import { Player } from "./player/Player";
import { Icon } from "./widgets/Icon";
import { Empty } from "./widgets/Panel";
import { inWords, isFailure } from "./widgets/words";

/** `recordings` are those of an exported file. Without them, the control port serves the page. */
export function App({ recordings }: { recordings: Playable[] | null }): JSX.Element {
  const [place, go] = usePlace();
  return (
    <Navigation.Provider value={go}>
      {recordings ? <Exported place={place} recordings={recordings} /> : <Served place={place} />}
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
  if (recording.value) return <Player key={name} recording={{ ...recording.value, grade: null }} />;
  if (exists || !listings.value)
    return <Empty>{listings.error ?? recording.error ?? "Loading…"}</Empty>;
  const lead = "How exactly-once goes wrong, step by step. Each plays on a cluster of its own.";
  return (
    <Catalogue title="Scenarios" lead={name ? noSuch(name) : lead} listings={listings.value} />
  );
}

function Exported({ place, recordings }: { place: Place; recordings: Playable[] }): JSX.Element {
  const failed = recordings.find(isFailure);
  const several = recordings.length > 1;
  const opening =
    place.view === "home" ? (failed ?? (several ? undefined : recordings[0])) : undefined;
  const name = place.view === "scenario" ? place.name : opening?.name;
  const recording = recordings.find((recording) => recording.name === name);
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
        <Player key={name} recording={recording} />
      ) : (
        <Catalogue title="Results" lead={name ? noSuch(name) : `${tally}.`} listings={recordings} />
      )}
    </Frame>
  );
}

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

/** The page follows the system's theme, or takes the other one. */
function switchTheme(): void {
  document.documentElement.classList.toggle("inverted");
}
