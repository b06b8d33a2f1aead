// Element construction. Strings always become text nodes, never markup.

export function getElement(id) {
  return document.getElementById(id);
}

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

export function createSvgElement(tagName, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Return an SVG rectangle for `box`: [left, top, right, bottom] in page pixels. */
export function createRectangle([left, top, right, bottom], className) {
  const size = { width: right - left, height: bottom - top };
  return createSvgElement("rect", { x: left, y: top, ...size, class: className });
}

/** Return an SVG image of `url` that covers `page`. */
export function createPageImage(url, { width, height }) {
  return createSvgElement("image", { href: url, width, height, preserveAspectRatio: "none" });
}

/** Return the message of `error` as a sentence. */
export function formatError({ message }) {
  return message.replace(/^./, (letter) => letter.toUpperCase()).replace(/\.?$/, ".");
}

export function showError(error) {
  getElement("error").firstElementChild.textContent = formatError(error);
  getElement("error").hidden = false;
}
