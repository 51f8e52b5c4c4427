/**
 * When the control that has the focus is removed, a browser drops the focus to the top of the page.
 * This gives it to the nearest element that remains instead, so that the keyboard goes on from there.
 */
export function keepFocusWithin(root: HTMLElement): void {
  let ancestry: EventTarget[] = [];
  root.addEventListener("focusin", (event) => {
    ancestry = event.composedPath();
  });
  const rescue = () => {
    if (document.activeElement !== document.body) return;
    const heir = ancestry.find((element) => element instanceof HTMLElement && element.checkVisibility());
    if (!(heir instanceof HTMLElement) || heir === ancestry[0]) return;
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  };
  new MutationObserver(rescue).observe(root, { childList: true, subtree: true });
}
