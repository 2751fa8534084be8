// The page follows the system's theme, or takes the other one.

const KEY = "fencepost-theme";
const { classList } = document.documentElement;

/** A sandboxed frame, or a browser that blocks cookies, has no storage. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // Then the choice lasts until the page is left.
  }
}

export function restoreTheme(): void {
  withStorage((storage) => classList.toggle("inverted", storage.getItem(KEY) === "inverted"));
}

export function switchTheme(): void {
  const inverted = classList.toggle("inverted");
  withStorage((storage) => storage.setItem(KEY, inverted ? "inverted" : "system"));
}
