// SPDX-License-Identifier: GPL-2.0-or-later
// Making and updating elements.  Labels are users' text: they reach the page only as text
// nodes and attribute values, through these functions.

export const byId = id => document.getElementById(id);

const isPresent = value => value !== null && value !== undefined && value !== false;
const flatten = children => children.flat(Infinity).filter(isPresent);

function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (isPresent(value))
      element.setAttribute(name, value);
  element.append(...flatten(children));
  return element;
}

export const make = (name, attributes, ...children) =>
  fillElement(document.createElement(name), attributes, children);

export const draw = (name, attributes, ...children) =>
  fillElement(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);

export const swatch = colour => make('span', { class: 'swatch', style: `background: ${colour}` });

// A query's id tells a reader nothing, and the start of its text does.  This puts that in place of
// the last label of `group`, where `sentence` has it.
export function withText(sentence, group) {
  const label = group?.text && group.name.split(', ').pop(), at = label ? sentence.lastIndexOf(label) : -1;

  return at < 0 ? sentence : [sentence.slice(0, at).replace(/, ?$/, ' '),
    make('code', { class: 'brief', 'data-tip': JSON.stringify([`${group.name}\n${group.text}`]) },
      group.text.replace(/^(.{56}).{2,}$/su, '$1…')),
    sentence.slice(at + label.length)];
}

function copyAttributes(element, model) {
  for (const name of element.getAttributeNames())
    if (!model.hasAttribute(name))
      element.removeAttribute(name);
  for (const { name, value } of model.attributes)
    if (element.getAttribute(name) !== value)
      element.setAttribute(name, value);
}

// An old node stands for the new one with the same data-key, or else of the same kind and place.
function matchChildren(parent, models) {
  const identity = node => `${node.nodeName} ${node.dataset?.key ?? ''}`;
  const unused = new Map();

  for (const node of parent.childNodes) {
    if (!unused.has(identity(node)))
      unused.set(identity(node), []);
    unused.get(identity(node)).push(node);
  }
  const matches = models.map(model => unused.get(identity(model))?.shift());

  for (const node of [...unused.values()].flat())
    node.remove();
  return matches;
}

function patchChildren(parent, models) {
  const matches = matchChildren(parent, models);
  let next = parent.firstChild;

  models.forEach((model, i) => {
    const node = matches[i] ?? model;

    if (node === next)
      next = node.nextSibling;
    else
      parent.insertBefore(node, next);
    if (node.isEqualNode(model))
      return;
    if (node.nodeType === Node.TEXT_NODE) {
      node.data = model.data;
    } else {
      copyAttributes(node, model);
      patchChildren(node, [...model.childNodes]);
    }
  });
}

// Gives the element with this id new contents, but keeps the nodes that stay, so that a
// refresh loses neither the focus nor a click that is half done.
export function update(id, ...children) {
  const focused = document.activeElement;

  patchChildren(byId(id), [...make('div', {}, children).childNodes]);
  // Moving a node, as when two rows change places, blurs it.
  if (focused !== document.activeElement && focused.isConnected)
    focused.focus({ preventScroll: true });
}
