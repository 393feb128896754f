// The page of `tetrace view`. It sends commands, and shows the status and the pictures that come back.
// The camera and all other state live in the server. Whatever a user has named is only ever set as text.

const ORBIT_DEGREES_PER_HEIGHT = 180;
const DOLLY_PER_HEIGHT = 3;
const DOLLY_PER_WHEEL_PIXEL = 1 / 500;
const PIXELS_PER_WHEEL_LINE = 33;
// A press that moves by fewer pixels than this is a click.
const DRAG_PIXELS = 4;
const RETRY_MILLISECONDS = 1000;
const NOTICE_MILLISECONDS = 1500;
const NO_CONTENT = 204;
const LEFT_BUTTON = 0;
const MIDDLE_BUTTON = 1;
const NEWLINE = 10;
const LOOK_NAMES = { levels: "Levels of detail", error: "Error in pixels", lights: "Light groups" };
const VIEW_NAMES = { srgb: "sRGB", aces: "ACES", ocio: "OCIO" };

const element = (id) => document.getElementById(id);
const viewport = document.querySelector("main");
const canvas = element("picture");
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const nextEvent = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
const isPressed = (id) => element(id).ariaPressed === "true";

// The last status, and the caption of the picture that is shown.
let status = null;
let caption = null;

// Sending

async function post(address, message) {
  const response = await fetch(address, { method: "POST", body: JSON.stringify(message) });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.status === NO_CONTENT ? null : response.json();
}

// Returns the reply, or shows why there is none.
async function send(address, message) {
  try {
    return await post(address, message);
  } catch (error) {
    showAlert("failure", error.message);
    return null;
  }
}

const command = (name, details) => send("command", { do: name, ...details });

// Sends one message at a time. Those that come meanwhile are merged, so a slow tunnel builds up no backlog.
class Outbox {
  waiting = null;
  isBusy = false;

  constructor(deliver, merge = (_, later) => later) {
    this.deliver = deliver;
    this.merge = merge;
  }

  async add(message) {
    this.waiting = this.waiting ? this.merge(this.waiting, message) : message;
    if (this.isBusy) {
      return;
    }
    this.isBusy = true;
    while (this.waiting) {
      const next = this.waiting;
      this.waiting = null;
      await this.deliver(next);
    }
    this.isBusy = false;
  }
}

const addPairs = (a, b) => [a[0] + b[0], a[1] + b[1]];
const moves = new Outbox(
  (gesture) => command("move", gesture),
  (a, b) => ({ orbit: addPairs(a.orbit, b.orbit), pan: addPairs(a.pan, b.pan), dolly: a.dolly + b.dolly }),
);
const frames = new Outbox((message) => command("frame", message));
const displays = new Outbox((display) => send("display", display));

const move = (gesture) => moves.add({ orbit: [0, 0], pan: [0, 0], dolly: 0, ...gesture });

// Showing

function showAlert(id, text) {
  element(id).hidden = !text;
  element(id).querySelector("pre").textContent = text ?? "";
}

function showList(id, items) {
  element(id).hidden = items.length === 0;
  element(id).querySelector("ul").replaceChildren(...items);
}

function listItem(...parts) {
  const item = document.createElement("li");
  item.append(...parts);
  return item;
}

function legendItem({ color, label }) {
  const swatch = document.createElement("span");
  swatch.style.backgroundColor = `rgb(${color})`;
  return listItem(swatch, label);
}

// A menu that is open would close if its options were replaced, so they are only when they differ.
function showOptions(id, values, chosen, nameOf) {
  const menu = element(id);
  if (JSON.stringify([...menu.options].map((option) => option.value)) !== JSON.stringify(values)) {
    menu.replaceChildren(...values.map((value) => new Option(nameOf(value), value)));
  }
  menu.value = chosen;
}

function showFrame(frame) {
  element("frame").value = element("timeline").value = frame;
}

function showExposure(stops) {
  element("exposure").value = element("exposure-slider").value = Number(stops.toFixed(2));
}

function showProgress() {
  if (!caption) {
    return;
  }
  const [width, height] = caption.size;
  const samples = caption.is_draft ? "draft" : `${caption.samples} of ${caption.wanted_samples} spp`;
  const progress = `${width}×${height}, ${samples}${caption.is_denoised ? ", denoised" : ""}`;
  element("progress-text").textContent = status?.is_preparing ? "Preparing…" : progress;
  element("progress").value = caption.is_draft ? 0 : caption.samples / caption.wanted_samples;
}

function showStatus(later) {
  const earlier = status;
  status = later;
  document.title = `${status.input} – Tetrace`;
  element("input").textContent = status.input;
  element("device").textContent = status.device;
  canvas.style.setProperty("--aspect", status.aspect);

  const capitalised = (name) => name[0].toUpperCase() + name.slice(1);
  showOptions("look", status.looks, status.look, (look) => LOOK_NAMES[look] ?? capitalised(look));
  element("denoise").checked = status.is_denoised;

  // A control that the user is still changing is ahead of the server.
  if (!displays.isBusy && JSON.stringify(earlier?.display) !== JSON.stringify(status.display)) {
    showExposure(status.display.exposure);
  }
  showOptions("view", status.views, status.display.view, (view) => VIEW_NAMES[view] ?? view);
  for (const input of [element("frame"), element("timeline")]) {
    [input.min, input.max] = status.frames;
  }
  element("last-frame").textContent = status.frames[1];
  element("play").disabled = status.frames[0] === status.frames[1];
  if (!frames.isBusy && earlier?.frame !== status.frame) {
    showFrame(status.frame);
  }

  if (earlier?.camera !== status.camera) {
    element("camera").textContent = status.camera;
  }
  element("camera-kind").textContent = status.is_camera_free ? "moved" : "the shot’s own";
  element("shot-camera").disabled = !status.is_camera_free;
  showAlert("mistake", status.mistake);
  showAlert("failure", status.failure);
  showList("warnings", status.warnings.map((warning) => listItem(warning)));
  showProgress();
}

// A picture comes as a line of JSON and then a JPEG.
async function showPicture(response) {
  const bytes = new Uint8Array(await response.arrayBuffer());
  const end = bytes.indexOf(NEWLINE);
  const bitmap = await createImageBitmap(new Blob([bytes.subarray(end + 1)], { type: "image/jpeg" }));
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();

  caption = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  showOptions("layer", caption.layers, caption.layer, (layer) => layer);
  element("layer").hidden = caption.layers.length < 2;
  showList("legend", caption.legend.map(legendItem));
  showProgress();
  canvas.dispatchEvent(new Event("picture"));
  return caption.serial;
}

function showPicked(picked) {
  element("picked").hidden = !picked;
  element("nothing-picked").hidden = Boolean(picked);
  if (picked) {
    const short = (number) => Number(number.toFixed(3));
    const texts = { ...picked, point: `[${picked.point.map(short).join(", ")}]`, depth: short(picked.depth) };
    for (const [name, text] of Object.entries(texts)) {
      element(`picked-${name}`).textContent = text;
    }
  }
}

// Asks again and again for whatever is later than the last. `show` returns the number of what it was given.
async function follow(address, show) {
  let serial = 0;
  for (;;) {
    // A browser has only a few connections for all its tabs, so a hidden one must not keep any.
    while (document.hidden) {
      await nextEvent(document, "visibilitychange");
    }
    try {
      const response = await fetch(`${address}?after=${serial}`);
      if (!response.ok) {
        throw new Error(await response.text());
      }
      element("offline").hidden = true;
      if (response.status !== NO_CONTENT) {
        serial = await show(response);
      }
    } catch (error) {
      console.warn(error);
      element("offline").hidden = false;
      serial = 0;
      await sleep(RETRY_MILLISECONDS);
    }
  }
}

// The camera

function setFocusing(isOn) {
  element("focus").ariaPressed = isOn;
  viewport.classList.toggle("focusing", isOn);
}

async function pick(name, event) {
  const box = canvas.getBoundingClientRect();
  const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  if (at.every((share) => share >= 0 && share <= 1)) {
    showPicked((await command(name, { at }))?.picked);
  }
}

// The press that is under way: its button, where the pointer last was, and whether it has become a drag.
let press = null;
const isOnAlert = (event) => element("alerts").contains(event.target);

viewport.addEventListener("pointerdown", (event) => {
  if (!isOnAlert(event)) {
    press = { button: event.button, x: event.clientX, y: event.clientY, isDrag: false };
    viewport.setPointerCapture(event.pointerId);
  }
});

viewport.addEventListener("pointermove", (event) => {
  if (!press) {
    return;
  }
  const pixels = [event.clientX - press.x, event.clientY - press.y];
  if (!press.isDrag && Math.hypot(...pixels) < DRAG_PIXELS) {
    return;
  }
  press = { button: press.button, x: event.clientX, y: event.clientY, isDrag: true };
  const heights = pixels.map((length) => length / canvas.clientHeight);
  if (press.button === MIDDLE_BUTTON || event.shiftKey) {
    move({ pan: heights });
  } else if (press.button === LEFT_BUTTON) {
    move({ orbit: heights.map((length) => length * ORBIT_DEGREES_PER_HEIGHT) });
  } else {
    move({ dolly: (heights[0] + heights[1]) * DOLLY_PER_HEIGHT });
  }
});

viewport.addEventListener("pointerup", (event) => {
  if (press?.button === LEFT_BUTTON && !press.isDrag) {
    pick(isPressed("focus") ? "focus" : "pick", event);
    setFocusing(false);
  }
  press = null;
});

viewport.addEventListener("pointercancel", () => (press = null));
viewport.addEventListener("dblclick", (event) => isOnAlert(event) || pick("focus", event));
viewport.addEventListener("contextmenu", (event) => isOnAlert(event) || event.preventDefault());

viewport.addEventListener("wheel", (event) => {
  if (!isOnAlert(event)) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE);
    move({ dolly: -pixels * DOLLY_PER_WHEEL_PIXEL });
  }
});

async function copyCamera() {
  const button = element("copy-camera");
  const label = button.textContent;
  try {
    await navigator.clipboard.writeText(status.camera);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(element("camera"));
    button.textContent = "Now press Ctrl-C";
  }
  button.disabled = true;
  await sleep(NOTICE_MILLISECONDS);
  button.disabled = false;
  button.textContent = label;
}

// The timeline

// The playing that is under way, as a token that a later one replaces.
let playing = null;

function setPlaying(token) {
  playing = token;
  element("play").ariaPressed = Boolean(token);
  element("play").textContent = token ? "Pause" : "Play";
}

function goToFrame(frame) {
  setPlaying(null);
  if (Number.isFinite(frame)) {
    const [first, last] = status.frames;
    frame = Math.min(Math.max(Math.round(frame), first), last);
    showFrame(frame);
    frames.add({ frame });
  }
}

// Plays at the shot's own speed, and skips the frames that there is no time to draw.
async function play() {
  const token = { start: performance.now(), frame: status.frame };
  setPlaying(token);
  let shown = 0;
  while (playing === token) {
    const millisecondsPerFrame = 1000 / status.fps;
    await sleep(token.start + (shown + 1) * millisecondsPerFrame - performance.now());
    if (playing !== token) {
      return;
    }
    shown = Math.max(shown + 1, Math.floor((performance.now() - token.start) / millisecondsPerFrame));
    const [first, last] = status.frames;
    const frame = first + ((Math.max(token.frame - first, 0) + shown) % (last - first + 1));
    const reply = await command("frame", { frame });
    if (!reply) {
      setPlaying(null);
    }
    while (reply && playing === token && !(caption?.change >= reply.change)) {
      await nextEvent(canvas, "picture");
    }
  }
}

const togglePlaying = () => (playing ? setPlaying(null) : play());

// The controls

function sendDisplay(changed) {
  const shown = { exposure: element("exposure").valueAsNumber || 0, view: element("view").value };
  displays.add({ ...shown, layer: element("layer").value, ...changed });
}

function setExposure(stops) {
  if (Number.isFinite(stops)) {
    showExposure(stops);
    sendDisplay({ exposure: stops });
  }
}

const on = (id, event, act) => element(id).addEventListener(event, ({ target }) => act(target));

on("look", "change", (menu) => command("look", { look: menu.value }));
on("layer", "change", () => sendDisplay());
on("view", "change", () => sendDisplay());
on("exposure", "change", (input) => setExposure(input.valueAsNumber));
on("exposure-slider", "input", (input) => setExposure(input.valueAsNumber));
on("exposure-slider", "dblclick", () => setExposure(0));
on("denoise", "change", (box) => command("denoise", { is_on: box.checked }));
on("frame-all", "click", () => command("frame_all"));
on("shot-camera", "click", () => command("shot_camera"));
on("focus", "click", () => setFocusing(!isPressed("focus")));
on("copy-camera", "click", copyCamera);
on("reload", "click", () => command("reload"));
on("play", "click", togglePlaying);
on("frame", "change", (input) => goToFrame(input.valueAsNumber));
on("timeline", "input", (input) => goToFrame(input.valueAsNumber));

const KEYS = {
  f: () => command("frame_all"),
  c: () => command("shot_camera"),
  " ": togglePlaying,
  ArrowLeft: () => goToFrame(element("timeline").valueAsNumber - 1),
  ArrowRight: () => goToFrame(element("timeline").valueAsNumber + 1),
};

// A control that has the keyboard keeps the keys that it has a use for.
document.addEventListener("keydown", (event) => {
  const owners = event.key === " " ? "select, button, [type=checkbox]" : "select, input";
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches(owners);
  if (status && !isTaken && Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});

follow("status", async (response) => {
  showStatus(await response.json());
  return status.serial;
});
follow("picture", showPicture);
