// Building blocks of the page. Strings always become text nodes, and never markup.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child));
  return element;
}

export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const button = (text, onclick, className = "") => make("button", { onclick, className }, text);

// Gives a list one child for each item. A child whose key is unchanged is kept, with its focus and its pictures.
export function showList(list, items, keyOf, build) {
  const known = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const child = known.get(keyOf(item)) || build(item);
    known.delete(keyOf(item));
    child.dataset.key = keyOf(item);
    return child;
  });
  for (const child of known.values()) child.remove();
  children.forEach((child, index) => {
    if (list.children[index] !== child) list.insertBefore(child, list.children[index] || null);
  });
}

// Asks before an action, which gets the name that was typed. The dialog stays open if the action throws.
export function ask({ title, text = "", confirm, needsName = false }, action) {
  const dialog = document.getElementById("question");
  const form = dialog.querySelector("form");
  const error = form.querySelector(".error");
  const submit = form.elements.confirm;
  form.reset();
  form.querySelector("h2").textContent = title;
  form.querySelector("p").textContent = text;
  form.querySelector("label").hidden = !needsName;
  form.elements.text.required = needsName;
  submit.textContent = confirm;
  form.elements.cancel.onclick = () => dialog.close();
  error.textContent = "";
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await action(form.elements.text.value.trim());
      dialog.close();
    } catch (failure) {
      error.textContent = failure.message;
    }
    submit.disabled = false;
  };
  dialog.showModal();
}
