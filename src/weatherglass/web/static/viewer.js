// Before and after under one divider, fitted to the window or at actual pixels.

const [viewer, scroller, stack, before, after, divider, zoom] =
  ["viewer", "scroller", "stack", "before", "after", "divider", "zoom"].map((id) =>
    document.getElementById(id));
const KEY_STEPS = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 };
const shown = new Map();
let split = 0.5;

function place(share = split) {
  split = Math.min(Math.max(share, 0), 1);
  const frame = viewer.getBoundingClientRect();
  const cut = frame.left + split * frame.width - stack.getBoundingClientRect().left;
  divider.style.left = `${100 * split}%`;
  divider.ariaValueNow = Math.round(100 * split);
  after.style.clipPath = `inset(0 0 0 ${cut}px)`;
}

function size() {
  const actual = zoom.ariaPressed === "true";
  stack.style.width = actual ? `${before.naturalWidth / devicePixelRatio}px` : "";
  stack.style.height = actual ? `${before.naturalHeight / devicePixelRatio}px` : "";
  scroller.style.cursor = actual ? "grab" : "";
  scroller.scrollTo(
    (scroller.scrollWidth - scroller.clientWidth) / 2,
    (scroller.scrollHeight - scroller.clientHeight) / 2,
  );
  place();
}

function show(image, blob) {
  image.hidden = !blob;
  if (!blob || shown.get(image) === blob) return;
  shown.set(image, blob);
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

export const showBefore = (blob) => show(before, blob);
export const showAfter = (blob) => show(after, blob);
// The server's strength is the same blend, so the page need not ask again.
export const showStrength = (share) => (after.style.opacity = share);

function onDrag(element, move) {
  element.onpointerdown = (event) => element.setPointerCapture(event.pointerId);
  element.onpointermove = (event) => element.hasPointerCapture(event.pointerId) && move(event);
}

onDrag(divider, ({ clientX }) => {
  const frame = viewer.getBoundingClientRect();
  place((clientX - frame.left) / frame.width);
});
onDrag(stack, ({ pointerType, movementX, movementY }) => {
  if (pointerType === "mouse") scroller.scrollBy(-movementX, -movementY);
});
divider.onkeydown = (event) => {
  if (!(event.key in KEY_STEPS)) return;
  event.preventDefault();
  place(split + KEY_STEPS[event.key]);
};
zoom.onclick = () => {
  zoom.ariaPressed = zoom.ariaPressed !== "true";
  size();
};
before.onload = size;
scroller.onscroll = () => place();
new ResizeObserver(() => place()).observe(viewer);
