// Whatever changes the page's state calls `changed`, and the page is then drawn once, however many did.

let draw = () => {};
let isDue = false;

export function onChange(listener) {
  draw = listener;
}

export function changed() {
  if (isDue) return;
  isDue = true;
  // An animation frame would never come in a hidden tab, whose title must still count who needs the user.
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}
