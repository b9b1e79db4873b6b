// SPDX-License-Identifier: GPL-2.0-or-later
// The label tree of what is selected, as a flame graph.  A node is
// { name, where, text, values, children }, and its values include its children's.
import { colourOf, hasColour } from './colours.js';
import { byId, update } from './dom.js';
import { percent, quantity } from './format.js';
import { kindOf, measureOf, valueOf } from './measures.js';
import { into, link } from './view.js';

const FRAME_HEIGHT = 23;
const LEAST_FRAME_WIDTH = 6;
const LEAST_NAMED_WIDTH = 30;

// Where each node goes, in shares of the width.  One within a coloured group has its colour.
function placeFrames(data, least) {
  const value = node => valueOf(data, node, data.show), all = value(data.tree);
  const frames = [];

  function place(node, left, path, group) {
    frames.push({ node, left, width: value(node) / all, path, group });
    for (const child of [...node.children ?? []].sort((a, b) => value(b) - value(a))) {
      if (value(child) / all < least)
        break;
      place(child, left, [...path, child.where], hasColour(child.name) ? child.name : group);
      left += value(child) / all;
    }
  }

  if (all)
    place(data.tree, 0, [], null);
  return frames;
}

export function showTree(data) {
  const room = byId('tree').clientWidth, frames = placeFrames(data, LEAST_FRAME_WIDTH / room);
  const { title } = measureOf(data.show);

  update('tree-unit', title.toLowerCase().replace('cpu', 'CPU').replace('i/o', 'I/O'));
  update('tree', frames.length ? frames.map(({ node, left, width, path, group }) => {
    const amount = `${quantity(valueOf(data, node, data.show), kindOf(data, data.show))}, ${percent(width, 1)}`;
    const isNamed = width * room >= LEAST_NAMED_WIDTH, where = path.filter(Boolean).join(',');

    return link(into(where), {
      class: 'frame', 'data-key': path.join(), 'data-group': group, tabindex: isNamed ? null : -1,
      'data-tip': JSON.stringify([[node.name, node.text].filter(Boolean).join('\n'), [title, amount]]),
      'aria-label': `${node.name}: ${amount}`,
      style: `left: ${100 * left}%; width: ${100 * width}%; top: ${path.length * FRAME_HEIGHT}px; ` +
        `background: color-mix(in srgb, ${colourOf(group)} ${path.length % 2 ? 50 : 36}%, var(--card))`,
    }, isNamed && (node.text || node.name));
  }) : 'Nothing to show.');
  byId('tree').style.height = `${Math.max(1, ...frames.map(frame => frame.path.length + 1)) * FRAME_HEIGHT}px`;
}
