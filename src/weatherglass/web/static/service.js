// Calls to the server, with progress, a token where one is needed, and errors in plain words.

let token = "";

function send(verb, file, options, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const form = new FormData();
    for (const [name, value] of Object.entries(options)) form.append(name, value);
    form.append("image", file, file.name || "image");
    const request = new XMLHttpRequest(); // fetch cannot tell an upload's progress
    request.open("POST", `api/${verb}`);
    request.responseType = "blob";
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("the server did not answer. Is it still running?"));
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => {
      request.abort();
      reject(signal.reason);
    });
    request.send(form);
  });
}

function askForToken() {
  const dialog = document.getElementById("login");
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => {
    const onClose = () => {
      token = document.getElementById("token").value.trim();
      resolve(dialog.returnValue === "go");
    };
    dialog.addEventListener("close", onClose, { once: true });
  });
}

/** The answer's body, with the file name and the list of what was removed that came with it. */
export async function call(verb, file, options = {}, signal = null, onProgress = null) {
  let request;
  do request = await send(verb, file, options, signal, onProgress);
  while (request.status === 401 && (await askForToken()));
  if (request.status !== 200) {
    const isOurs = request.response.type === "application/json";
    const cause = isOurs && JSON.parse(await request.response.text()).error;
    throw new Error(cause || `the server failed, with status ${request.status}`);
  }
  const header = (name) => request.getResponseHeader(name) ?? "";
  return {
    blob: request.response,
    name: decodeURIComponent(header("Content-Disposition").split("''")[1] ?? ""),
    removed: header("Weatherglass-Removed").split(",").filter(Boolean),
  };
}

export async function estimate(file, signal) {
  return JSON.parse(await (await call("estimate", file, {}, signal)).blob.text());
}

/** The picture as this browser can show it. For TIFF or HEIC, the server makes a PNG. */
export async function viewable(blob, signal) {
  try {
    (await createImageBitmap(blob)).close();
    return blob;
  } catch {
    return (await call("restore", blob, { strength: 0, format: "png" }, signal)).blob;
  }
}
