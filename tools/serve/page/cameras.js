// A card for each camera, with its live view and its state.
import { cameraPath, pause, request } from "./api.js";
import { make, showList } from "./dom.js";
import { ZoneEditor } from "./zones.js";

const cards = new WeakMap();

class CameraCard {
  constructor(name) {
    this.name = name;
    this.picture = make("img", { alt: `Live view of ${name}` });
    this.view = make("div", { className: "view" }, this.picture);
    this.state = make("span");
    this.figures = make("p");
    this.warning = make("p", { className: "faint" });
    this.zones = new ZoneEditor(name, this.view);
    this.element = make("article", { className: "camera" },
      make("header", {}, make("h2", {}, name), this.state), this.view, this.figures, this.warning, this.zones.element);
    cards.set(this.element, this);
    new IntersectionObserver((entries) => (this.isInSight = entries.pop().isIntersecting)).observe(this.view);
    this.play();
  }

  update(status) {
    this.isRunning = status.state === "running";
    this.state.textContent = status.state;
    this.state.className = this.isRunning ? "state good" : "state";
    this.figures.className = status.error ? "error" : "faint";
    this.figures.textContent = status.error ||
      `${status.fps.toFixed(0)} fps · ${status.latency_ms.toFixed(0)} ms latency · ${status.objects} in view`;
    this.warning.hidden = !status.last_warning;
    this.warning.textContent = `Last warning: ${status.last_warning}`;
    if (status.width) this.view.style.aspectRatio = `${status.width} / ${status.height}`;
    if (!this.isRunning) this.view.classList.add("stale");
    return this.zones.update(status);
  }

  // Each picture is asked for once the last has arrived, so a slow link gets fewer and never older ones.
  async play() {
    do {
      if (!this.isRunning || !this.isInSight || document.hidden) {
        await pause(200);
        continue;
      }
      try {
        const response = await request(cameraPath(this.name, "picture"));
        const previous = this.picture.src;
        this.picture.src = URL.createObjectURL(await response.blob());
        URL.revokeObjectURL(previous);
        await this.picture.decode();
        this.view.classList.remove("stale");
      } catch (failure) {
        this.view.classList.add("stale");
        await pause(1000);
      }
    } while (this.element.isConnected);
  }
}

export function showCameras(cameras) {
  const list = document.getElementById("cameras");
  showList(list, Object.keys(cameras), (name) => name, (name) => new CameraCard(name).element);
  return Promise.all([...list.children].map((element) => cards.get(element).update(cameras[element.dataset.key])));
}
