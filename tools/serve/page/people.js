// The gallery: who is in it, enrolling and removing.
import { call } from "./api.js";
import { ask, button, make, showList } from "./dom.js";

export function enrol(event) {
  const text = "Every camera that uses this gallery will name them from now on.";
  ask({ title: "Enrol this visitor", text, confirm: "Enrol", needsName: true }, (name) =>
    call("api/people", "POST", { name, event: event.id }));
}

function remove(name) {
  const text = "Their faces, visits, pictures and clips are erased. This cannot be undone.";
  ask({ title: `Remove ${name}?`, text, confirm: "Remove" }, () =>
    call(`api/people?${new URLSearchParams({ name })}`, "DELETE"));
}

export async function showPeople() {
  const { people, unlisted } = await call("api/people");
  showList(document.getElementById("people"), people, (name) => name, (name) =>
    make("li", { className: "row" }, make("div", {}, name), button("Remove", () => remove(name))));
  let note = unlisted > 0 ? `${unlisted} more are not shown.` : "";
  if (people.length === 0) note = "Nobody is enrolled. Once a visitor has left, enrol them from their event.";
  document.getElementById("people-note").textContent = note;
}
