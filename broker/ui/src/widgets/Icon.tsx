import type { JSX } from "preact";

const PATHS = {
  logo: "M1 4l1.5-2L4 4v11H1zm5.5 0L8 2l1.5 2v11h-3zM12 4l1.5-2L15 4v11h-3zM1 6h14v1.5H1zm0 5h14v1.5H1z",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10m5-10v10",
  back: "M10 3L5 8l5 5",
  forward: "M6 3l5 5-5 5",
  check: "M3 8.5l3.5 3.5L13 4.5",
  cross: "M4 4l8 8m0-8l-8 8",
  ring: "M8 3a5 5 0 100 10A5 5 0 008 3",
  dash: "M4 8h8",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3m0 2v.01",
  bolt: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  code: "M5.5 4.5L2 8l3.5 3.5m5-7L14 8l-3.5 3.5",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2v12m2.2-11.4v10.8M12.2 4v8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
