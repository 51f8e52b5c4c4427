/**
 * Drops the second click of a double-click on a form's button. The first can be answered before the second lands,
 * which would then repeat it, or press whatever has taken its place.
 */
export function ignoreDoubleSubmits(root: HTMLElement): void {
  let submitted = false;
  const filter = (event: MouseEvent) => {
    if (event.detail <= 1) {
      submitted = event.target instanceof HTMLButtonElement && event.target.type === "submit";
    } else if (submitted) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  root.addEventListener("click", filter, { capture: true });
}
