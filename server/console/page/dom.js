// Makes elements. A string among the children always becomes text, never markup.

export const byId = (id) => document.getElementById(id);

// An attribute named onclick or the like is a listener. Attributes and children that are null or false are left out.
function fill(element, attributes, children) {
  const isGiven = (value) => value !== null && value !== undefined && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat().filter(isGiven)) element.append(child);
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const icon = (name) => svg("svg", { class: "icon" }, svg("use", { href: `#icon-${name}` }));

export const note = (text) => html("p", { class: "note" }, text);

export function showMessage(element, message) {
  element.textContent = message;
  element.hidden = !message;
}

// A row of buttons of which one is pressed. At first that is the first.
export class Switch {
  constructor(element, onChange) {
    this.buttons = [...element.children];
    this.press(this.buttons[0].value);
    for (const button of this.buttons) {
      button.addEventListener("click", () => {
        this.press(button.value);
        onChange();
      });
    }
  }

  press(value) {
    this.value = value;
    for (const button of this.buttons) button.setAttribute("aria-pressed", button.value === value);
  }
}
