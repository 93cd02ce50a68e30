// The photos, the controls, and keeping the picture in step with both.

import { WORDS, listed, percent, showConditions } from "./conditions.js";
import { call, estimate, viewable } from "./service.js";
import { showAfter, showBefore, showStrength } from "./viewer.js";

const USUAL_SLIDERS = 6, THUMBNAIL_PX = 168, SEED = 1;
const byId = (id) => document.getElementById(id);
const controls = byId("controls"), fields = controls.elements;
const photos = []; // each is { file, button }, and gains `shown` and `report`
let current = null, work = new AbortController(), jobs = 0;

const isRestoring = () => fields.mode.value === "restore";
const previewStrength = () => showStrength(isRestoring() ? fields.strength.value / 100 : 1);

/** The verb and the options that the controls stand for. */
function order() {
  if (isRestoring()) {
    return ["restore", { remove: new FormData(controls).getAll("remove").join() || "auto" }];
  }
  const weather = Object.keys(WORDS).map((name) => `${name}=${fields[name].value / 100}`);
  return ["render", { weather: weather.join(), seed: SEED }];
}

/** Run `task` under the progress bar. Its failure comes back as words. */
async function attempt(doing, name, task) {
  const bar = byId("progress"), start = Date.now();
  const tell = () => {
    const seconds = Math.floor((Date.now() - start) / 1000);
    byId("doing").textContent = seconds > 1 ? `${doing}, ${seconds} s` : doing;
  };
  const timer = setInterval(tell, 1000);
  tell();
  byId("busy").hidden = !++jobs;
  try {
    await task((sent) => (sent < 1 ? (bar.value = sent) : bar.removeAttribute("value")));
  } catch (error) {
    if (error.name !== "AbortError") return `${name} could not be done: ${error.message}`;
  } finally {
    clearInterval(timer);
    byId("busy").hidden = !--jobs;
  }
  return "";
}

function complain(words) {
  byId("error").textContent = words;
  byId("error").hidden = !words;
}

async function refresh() {
  work.abort();
  const { signal } = (work = new AbortController());
  const photo = current, [verb, options] = order();
  const unlessStale = async (promise) => {
    const value = await promise;
    signal.throwIfAborted();
    return value;
  };
  complain("");
  const doing = isRestoring() ? "Removing weather" : "Adding weather";
  const failure = await attempt(doing, photo.file.name, async (onProgress) => {
    photo.report ??= await unlessStale(estimate(photo.file, signal));
    photo.shown ??= await unlessStale(viewable(photo.file, signal));
    showBefore(photo.shown);
    if (verb === "restore") showConditions(photo.report);
    const { blob, removed } = await call(verb, photo.file, options, signal, onProgress);
    showAfter(await unlessStale(viewable(blob, signal)));
    byId("removed").textContent = removed.length
      ? `Removed ${listed(removed)}.`
      : "Found nothing to remove. Choose a kind above to insist.";
    if (verb === "render") showConditions(await unlessStale(estimate(blob, signal)));
  });
  if (failure) complain(failure);
}

function select(photo) {
  current = photo;
  for (const other of photos) other.button.ariaCurrent = other === photo;
  byId("name").textContent = photo.file.name;
  byId("removed").textContent = "";
  showBefore(photo.shown);
  showAfter(null);
  showConditions(null);
  refresh();
}

async function drawThumbnail({ file, button }) {
  const bitmap = await createImageBitmap(file, { resizeWidth: THUMBNAIL_PX }).catch(() => null);
  if (!bitmap) return; // its name stands instead
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height), image = new Image();
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  image.src = URL.createObjectURL(await canvas.convertToBlob());
  image.alt = file.name;
  button.replaceChildren(image);
}

async function add(files) {
  const added = [...files].map((file) => ({ file, button: document.createElement("button") }));
  if (!added.length) return;
  for (const photo of added) {
    photo.button.textContent = photo.button.title = photo.file.name;
    photo.button.onclick = () => select(photo);
    byId("strip").appendChild(document.createElement("li")).append(photo.button);
    photos.push(photo);
  }
  byId("welcome").hidden = true;
  byId("studio").hidden = byId("add").hidden = false;
  byId("download-all").hidden = photos.length < 2;
  select(added[0]);
  for (const photo of added) await drawThumbnail(photo);
}

async function download(chosen) {
  const [verb, options] = order(), failures = [];
  options.strip_metadata = fields.strip.checked;
  if (verb === "restore") options.strength = fields.strength.value / 100;
  for (const [done, { file }] of chosen.entries()) {
    const doing = `Preparing ${done + 1} of ${chosen.length}`;
    failures.push(await attempt(doing, file.name, async (onProgress) => {
      const { blob, name } = await call(verb, file, options, null, onProgress);
      const link = document.createElement("a");
      link.href = URL.createObjectURL(blob);
      // Under a new name, so that it cannot be saved over the original by mistake.
      link.download = name.replace(/(?=\.\w+$)/, verb === "restore" ? "-restored" : "-weather");
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    }));
  }
  complain(failures.filter(Boolean).join(". "));
}

for (const [place, [name, [word]]] of Object.entries(WORDS).entries()) {
  const slider = byId("slider").content.firstElementChild.cloneNode(true);
  slider.firstElementChild.textContent = word;
  slider.querySelector("input").name = name;
  byId(place < USUAL_SLIDERS ? "usual" : "other").append(slider);
}

controls.oninput = ({ target }) => {
  if (target.type === "range") target.nextElementSibling.textContent = percent(target.value / 100);
  previewStrength();
};
controls.onchange = ({ target }) => {
  if (target.name === "auto") for (const box of fields.remove) box.checked = false;
  fields.auto.checked = ![...fields.remove].some((box) => box.checked);
  byId("restoring").hidden = !isRestoring();
  byId("rendering").hidden = isRestoring();
  byId("seen").textContent = isRestoring() ? "In this photo" : "In the new picture";
  if (!["strength", "strip"].includes(target.name)) refresh();
};
byId("pick").onclick = byId("add").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
byId("sample").onclick = async () => {
  complain(await attempt("Fetching", "The sample", async () => {
    add([new File([await (await fetch("sample.jpg")).blob()], "sample.jpg")]);
  }));
};
byId("download").onclick = () => download([current]);
byId("download-all").onclick = () => download([...photos]);
document.addEventListener("paste", (event) => add(event.clipboardData.files));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") add(event.dataTransfer.files);
  });
}
