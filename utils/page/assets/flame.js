// SPDX-License-Identifier: GPL-2.0-or-later

const FRAME_HEIGHT = 23;
const flame = { zoom: ['all'], counter: null };

function buildTree(rows, counter) {
  const top = { children: new Map(), path: [] };

  for (const { frames, values } of rows) {
    let node = top;

    for (const name of frames) {
      if (!node.children.has(name))
        node.children.set(name, { name, value: 0, children: new Map(), path: [...node.path, name] });
      node = node.children.get(name);
      node.value += values[counter];
    }
  }
  return top.children.get('all');
}

// A frame that lies within one of the busiest groups has its colour, as in the charts.
function frameColour({ name, path }, groups) {
  const index = groups.findIndex(labels => labels.every(label => path.includes(label)));
  const colour = index < 0 || name === '(other)' ? '#9aa3b1' : groupColour(index);

  return `color-mix(in srgb, ${colour} ${path.length % 2 ? 45 : 62}%, white)`;
}

function showFlame(data) {
  flame.counter ??= counterIndex(data, 'cpu_ns');
  const root = buildTree(data.flame, flame.counter), counter = data.counters[flame.counter];
  const least = 1 / byId('flame').clientWidth, frames = document.createDocumentFragment();
  const groups = (data.groups ?? data.rows.slice(0, 8)).map(row => row.label.split(','));
  let depth = 1;

  function place(node, left, width) {
    const zoomed = node.children.get(flame.zoom[node.path.length]);
    const amount = `${quantity(node.value, counter.unit)}, ${percent(node.value, root.value)}`;

    depth = Math.max(depth, node.path.length);
    frames.append(make('button', {
      class: 'frame', 'aria-label': `${node.name}: ${amount}`,
      style: `left: ${100 * left}%; width: ${100 * width}%; ` +
        `background: ${frameColour(node, groups)}; top: ${(node.path.length - 1) * FRAME_HEIGHT}px`,
      click: () => { flame.zoom = node.path; hideTip(); showFlame(data); },
      pointermove: event => showTip(event, node.name, [[titled(counter.name), amount]]),
      pointerleave: hideTip,
    }, width > 30 * least ? node.name : ''));
    if (zoomed?.value && node.path.every((name, i) => name === flame.zoom[i]))
      return place(zoomed, 0, 1);
    for (const child of [...node.children.values()].sort((a, b) => b.value - a.value)) {
      const share = width * child.value / node.value;

      if (share >= least)
        place(child, left, share);
      left += share;
    }
  }

  if (root?.value)
    place(root, 0, 1);
  else
    frames.append('No tag has any.');
  byId('flame').replaceChildren(frames);
  byId('flame').style.height = `${depth * FRAME_HEIGHT}px`;
  byId('flame-counter').replaceChildren(...data.counters.flatMap(({ key, name }, i) =>
    key !== 'cpu_ns' && !data.flame.some(row => row.values[i]) ? [] :
      make('option', { value: i, selected: i === flame.counter ? '' : null }, titled(name))));
}
